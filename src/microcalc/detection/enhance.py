"""Stage 2: the coordinate logic top-hat keeps what is bright and smaller than its footprint."""

import numpy as np

from microcalc.detection.prepare import Tissue
from microcalc.models.settings import Enhancement
from microcalc.morphology import top_hat
from microcalc.records import Array


def enhance(tissue: Tissue, settings: Enhancement) -> Array:
    footprint = np.ones((settings.footprint_px, settings.footprint_px), bool)
    return top_hat(tissue.pixels, footprint, coding=settings.coding)
