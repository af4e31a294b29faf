"""Whether the pixel size makes a whole breast impossibly small, and its calcifications with it."""

from dataclasses import replace

import numpy as np

from microcalc.detection.breast.air import FEWEST_CELLS_WITH_AIR
from microcalc.detection.breast.mask import Breast, find_breast
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.errors import Refusal
from microcalc.geometry import COARSEST_SPACING_MM, SPACING_REMEDY

_SMALLEST_BREAST_MM, _USUAL_BREAST_MM = 60, 190
# The share of a breast's length that lies along the chest wall, and of the image's that it spans.
_ON_CHEST_WALL, _OF_IMAGE = 0.7, 0.4
# How far the skin must bulge from the line between its ends, as shares of the breast's length and
# depth. The skin in a crop is straighter. Air behind the chest wall already speaks against a crop.
_BULGE_OF_LENGTH, _BULGE_BEFORE_AIR = 0.2, 0.1
# More is asked the nearer to an end the deepest place lies, as it does where a crop cuts the skin.
_FROM_AN_END, _BULGES_OF_DEPTH = (0.15, 0.3), (0.55, 0.4)


def check_scale(tissue: Tissue) -> None:
    image, length_mm = tissue.image, max(tissue.pixels.shape) * WORKING_MM
    has_no_air = tissue.air == -np.inf and tissue.cells.size >= FEWEST_CELLS_WITH_AIR
    if length_mm >= _SMALLEST_BREAST_MM or has_no_air:
        return
    if image.acquisition.kind in ("specimen", "stereotactic"):
        return
    # The outline is clear only in cells that are small beside it.
    fitting_mm = max(image.spacing) * _USUAL_BREAST_MM / length_mm
    trial_mm = min(_USUAL_BREAST_MM / max(image.pixels.shape), COARSEST_SPACING_MM)
    try:
        breast = find_breast(replace(image, spacing_mm=trial_mm))
    except Refusal:
        return
    if _is_whole(breast):
        raise Refusal(
            f"pixels of {max(image.spacing):g} mm make this whole breast {length_mm:.0f} mm tall, "
            f"which is impossible; about {fitting_mm:.1g} mm would fit; {SPACING_REMEDY}"
        )


def _is_whole(breast: Breast) -> bool:
    """Whether its skin arches from the chest wall and back, with air in front."""
    top, bottom, left, right = breast.bounds
    # Each way round: the cells with the chest wall on the left, the air behind and in front of
    # them, and their length.
    poses = [
        (breast.cells, left, 1 - right, bottom - top),
        (breast.cells[:, ::-1], 1 - right, left, bottom - top),
        (breast.cells.T, top, 1 - bottom, right - left),
        (breast.cells.T[:, ::-1], 1 - bottom, top, right - left),
    ]
    # The outermost cells are ragged at a cut, and are skin elsewhere.
    cells, behind, in_front, length = max(
        poses, key=lambda pose: np.count_nonzero(pose[0][:, 1]) - np.count_nonzero(pose[0][:, -3])
    )
    if not (in_front and length > _OF_IMAGE and cells[:, 1].mean() > _ON_CHEST_WALL):
        return False
    depths = np.trim_zeros(np.count_nonzero(cells, axis=1))
    bulge = float(np.max(depths - np.linspace(depths[0], depths[-1], len(depths))))
    if behind:
        return bulge > _BULGE_BEFORE_AIR * len(depths)
    deepest = np.argmax(depths) / len(depths)
    of_depth = np.interp(min(deepest, 1 - deepest), _FROM_AN_END, _BULGES_OF_DEPTH)
    return bulge > max(_BULGE_OF_LENGTH * len(depths), float(of_depth * depths.max()))
