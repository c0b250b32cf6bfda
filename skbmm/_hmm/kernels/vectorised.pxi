# The vectorised kernels. setup.py compiles this file once per instruction set.

cimport cython
from libc.math cimport INFINITY, M_LN2, M_PI, NAN, fabs, isnan, lgamma, log, sqrt
from libc.stdint cimport INT64_MAX
from libc.string cimport memcpy, memset

import numpy as np

include "bounds.pxi"
include "vector.pxi"
include "edges.pxi"
include "batch.pxi"
include "survey.pxi"
include "squares.pxi"
include "moments.pxi"
include "deviations.pxi"
include "marginals.pxi"
include "gaps.pxi"
include "layout.pxi"
include "gaussians.pxi"
include "symbols.pxi"
include "counts.pxi"
include "precomputed.pxi"
include "graphs.pxi"
include "recursions.pxi"
include "complete.pxi"
include "ordered.pxi"
include "forward.pxi"
include "counted.pxi"
include "backward.pxi"
include "training.pxi"
include "backgrounds.pxi"
include "dense.pxi"
include "attention.pxi"
