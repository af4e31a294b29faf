"""The multilayer perceptron with artificial metaplasticity: rare patterns take larger steps."""

import lazy_loader

# Training loads Numba, so the names in __init__.pyi are imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
