"""Every published figure. Run each module as ``python -m benchmarks.<name>``.

``SKBMM_DATA`` names the folder of corpora; doc/benchmarks.rst gives its layout.
"""
