"""The recipe for one model of sequences that have no labels."""
