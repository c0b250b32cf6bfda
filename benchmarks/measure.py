"""Timing, memory and tables."""

import os
import time
import tracemalloc

from threadpoolctl import threadpool_limits


def use_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    threadpool_limits(1)


def seconds(function, budget=1.0, least=1):
    """Return the best time of `least` calls or all that start within `budget`."""
    times = []
    while len(times) < least or (sum(times) < budget and len(times) < 2000):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(function):
    """Return the most memory that a call allocates, the kernels' included."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def show(name, *cells, width=14):
    cells = [f"{cell:.2f}" if isinstance(cell, float) else cell for cell in cells]
    print(f"{name:<38}" + "".join(f"{cell:>{width}}" for cell in cells), flush=True)
