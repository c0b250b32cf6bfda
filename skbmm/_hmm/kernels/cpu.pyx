"""Which of the kernel builds this processor can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("fma"))
    #define HAS_AVX512 (HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    #if defined(__aarch64__)
    #define HAS_NEON 1
    #else
    #define HAS_NEON 0
    #endif
    """
    bint HAS_AVX512, HAS_AVX2, HAS_NEON


def supported_levels():
    """Return the names of the usable builds, fastest first."""
    usable = {"avx512": HAS_AVX512, "avx2": HAS_AVX2, "neon": HAS_NEON, "portable": 1}
    return [level for level in usable if usable[level]]
