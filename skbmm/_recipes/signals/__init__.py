"""Views of a sampled signal: frames that describe it at several scales."""
