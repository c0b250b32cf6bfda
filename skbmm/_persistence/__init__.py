"""Saving and loading, in a format that holds data and never code."""
