"""The recipe for Buried Markov Models, in `bmm`, and its stages."""
