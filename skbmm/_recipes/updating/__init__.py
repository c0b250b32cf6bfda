"""Teach a fitted model more examples or more words, without its training data."""
