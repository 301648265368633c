"""Answers from people: their store, their tasks on the pages, and files from other tools."""
