"""Whether imported positions lie on the breast."""

from collections.abc import Iterator
from dataclasses import replace

from microcalc.datasets.public.common import Note
from microcalc.datasets.truth import merge
from microcalc.detection import breast_mask
from microcalc.errors import Refusal
from microcalc.readers import read
from microcalc.records import Case

# Only for finding the breast in a film without a pixel size, where any likely value will do.
_ROUGH_SPACING_MM = 0.05


def check_positions(case: Case) -> Iterator[Case | Note]:
    """The case without its clusters that lie off the image, after a note on each doubtful one."""
    if not case.clusters:
        yield case
        return
    try:
        on_breast = breast_mask(
            read(case.image, _ROUGH_SPACING_MM, override_spacing_mm=case.spacing_mm)
        )
    except Refusal as error:
        yield Note(f"{case.image.name}: its positions were not checked: {error}")
        yield case
        return
    parts = []
    for circle in case.clusters:
        row, column = round(circle.y_px), round(circle.x_px)
        place = f"{case.image.name}: the cluster at ({circle.x_px:g}, {circle.y_px:g})"
        if not (0 <= row < on_breast.shape[0] and 0 <= column < on_breast.shape[1]):
            yield Note(f"{place} is outside the image; taken as unlocated", lost=True)
            parts.append(replace(case, kind="unlocated", clusters=()))
            continue
        # Dropping these would let the detector's own mask excuse its misses.
        if not on_breast[row, column]:
            yield Note(f"{place} is outside the breast, or on its edge; kept, so check it")
        parts.append(replace(case, clusters=(circle,)))
    yield merge(parts)
