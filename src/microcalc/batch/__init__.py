"""Whole archives: every image in a process that may die, and every result saved as it comes."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that a worker can be launched before them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
