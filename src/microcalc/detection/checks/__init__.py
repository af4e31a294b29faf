"""What only the tissue can tell: that an image would be misread, and its clusters silently lost."""

from microcalc.detection.checks.lost_detail import check_detail
from microcalc.detection.checks.pixel_size import check_scale
from microcalc.detection.checks.polarity import Search, as_positive
from microcalc.detection.prepare import Tissue


def checked(tissue: Tissue, search: Search) -> Tissue:
    """The tissue to analyse, or `Refusal` with the first cause. `search` finds proposals."""
    check_scale(tissue)
    # In a negative, air passes for tissue without detail.
    tissue = as_positive(tissue, search)
    check_detail(tissue)
    return tissue
