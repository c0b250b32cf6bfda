"""Pure functions from a task and its settings to an immutable fitted model.

The engine in `_hmm` knows how to train a given model. A recipe decides which model
to train, in what stages, and how its scores become probabilities.
"""
