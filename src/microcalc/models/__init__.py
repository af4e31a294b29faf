"""The model folder's format, and the shipped models."""

from microcalc.models.calibration import Calibration, Scale
from microcalc.models.folder import load_model, save_model
from microcalc.models.model import Model
from microcalc.models.settings import Stages

__all__ = ["Calibration", "Model", "Scale", "Stages", "load_model", "save_model"]
