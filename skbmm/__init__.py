"""Sequence classification with hidden and buried Markov models."""
