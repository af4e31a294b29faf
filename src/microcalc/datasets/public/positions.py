"""Whether imported positions lie on the breast."""

from collections.abc import Iterator
from dataclasses import replace

from microcalc.datasets.public.common import Note
from microcalc.datasets.truth import REVIEWED, merge
from microcalc.detection import breast_mask
from microcalc.errors import Refusal
from microcalc.readers import read, read_header
from microcalc.records import Case, Lesion

# Only for finding the breast in a film without a pixel size, where any likely value will do.
_ROUGH_SPACING_MM = 0.05


def check_positions(case: Case) -> Iterator[Case | Note]:
    """The case without what lies off the image, after a note on each doubtful place."""
    if case.calcifications and (shape := read_header(case.image).shape):
        kept = tuple(each for each in case.calcifications if _on_image(each, shape))
        if off := len(case.calcifications) - len(kept):
            yield Note(f"{case.image.name}: {off} calcifications lie outside it; left out", True)
            case = replace(case, calcifications=kept, extras={**case.extras, REVIEWED: "partly"})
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
        place = f"{case.image.name}: the cluster at ({circle.x_px:g}, {circle.y_px:g})"
        if not _on_image(circle, on_breast.shape):
            yield Note(f"{place} is outside the image; taken as unlocated", lost=True)
            parts.append(replace(case, kind="unlocated", clusters=()))
            continue
        # Dropping these would let the detector's own mask excuse its misses.
        if not on_breast[round(circle.y_px), round(circle.x_px)]:
            yield Note(f"{place} is outside the breast, or on its edge; kept, so check it")
        parts.append(replace(case, clusters=(circle,)))
    yield merge(parts)


def _on_image(lesion: Lesion, shape: tuple[int, ...]) -> bool:
    return 0 <= round(lesion.y_px) < shape[0] and 0 <= round(lesion.x_px) < shape[1]
