"""Workers that run the engine's jobs on threads, processes or a cluster."""

from .pool import Pool

__all__ = ["Pool"]
