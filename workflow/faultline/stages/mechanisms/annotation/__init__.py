"""Answers from people: their store, the web pages, and files from other tools."""
