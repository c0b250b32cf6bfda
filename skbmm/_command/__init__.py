"""The ``skbmm`` command."""
