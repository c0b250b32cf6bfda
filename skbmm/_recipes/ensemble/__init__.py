"""The recipe for an ensemble of HMMs, in `ensemble`, and its stages."""
