"""The recipe for Gaussian-mixture HMMs, in `hmm`, and its stages."""
