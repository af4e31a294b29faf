"""What only the tissue can tell: that an image would be misread, and its clusters silently lost."""

from microcalc.detection.degradation import check_detail
from microcalc.detection.polarity import Search, as_positive
from microcalc.detection.prepare import Tissue
from microcalc.detection.scale import check_scale


def checked(tissue: Tissue, search: Search) -> Tissue:
    """The tissue to analyse, or `Refusal` with the first cause. `search` finds proposals."""
    check_scale(tissue)
    # In a negative, air passes for tissue without detail.
    tissue = as_positive(tissue, search)
    check_detail(tissue)
    return tissue
