"""Burgon et al. (2024): is the class with most of the decision space the over-predicted one?"""
