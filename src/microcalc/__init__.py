"""Find clusters of microcalcifications in mammograms. For research, not diagnosis."""

import os

import lazy_loader

__version__ = "0.3.0"

# ONNX Runtime reports to its maker and stores a device ID, unless it finds this when it is loaded.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The public names are listed in __init__.pyi and imported on first use, so that the command
# starts at once and detection never loads scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
