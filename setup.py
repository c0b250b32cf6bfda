"""Build the Cython kernels: the vectorised ones once per instruction set.

``SKBMM_CHECKED=1`` builds them with bounds checks and AddressSanitizer.
"""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

PACKAGE = "skbmm._hmm.kernels"
SOURCES = Path(*PACKAGE.split("."))
CHECKED = os.environ.get("SKBMM_CHECKED") == "1"
BUILD = Path("build", "checked" if CHECKED else "cython")

levels = {"portable": []}
platform = sysconfig.get_platform()
if platform.endswith("x86_64"):
    levels["avx2"] = ["-mavx2", "-mfma"]
    levels["avx512"] = ["-mavx512bw", "-mavx512dq", "-mavx512vl", "-mfma"]
elif platform.endswith(("aarch64", "arm64")):
    levels["neon"] = []


def extension(name, source, flags=()):
    sanitizer = ["-fsanitize=address"] if CHECKED else []
    optimisation = ["-O1", "-g1"] if CHECKED else ["-O3", "-g0"]
    return Extension(
        f"{PACKAGE}.{name}",
        [str(source)],
        include_dirs=[str(SOURCES)],
        depends=[str(SOURCES / "vector.h")],
        extra_compile_args=[*optimisation, "-Wno-psabi", *sanitizer, *flags],
        extra_link_args=sanitizer,
    )


def vectorised(level, flags):
    source, text = BUILD / f"{level}.pyx", 'include "vectorised.pxi"\n'
    if not source.exists():
        BUILD.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
    # The vector helpers must be inlined, or their vectors leave the registers.
    inline = "-DCYTHON_INLINE=inline __attribute__((always_inline))"
    return extension(level, source, [f"-DSKBMM_{level.upper()}", inline, *flags])


setup(
    ext_modules=cythonize(
        [vectorised(level, flags) for level, flags in levels.items()]
        + [extension(source.stem, source) for source in sorted(SOURCES.glob("*.pyx"))],
        build_dir=str(BUILD),
        include_path=[str(SOURCES)],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            # Compiled models are read-only, and scratch memory belongs to one call.
            "freethreading_compatible": True,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
