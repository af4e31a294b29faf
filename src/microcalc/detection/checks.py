"""What only the tissue can tell: that an image would be misread, and its clusters silently lost."""

from microcalc.detection.degradation import check_detail
from microcalc.detection.polarity import Search, check_polarity
from microcalc.detection.prepare import Tissue
from microcalc.detection.scale import check_scale


def check_image(tissue: Tissue, search: Search) -> None:
    """Raise `Refusal` with the first cause. `search` finds the proposals in any tissue."""
    check_scale(tissue)
    # In a negative, air passes for tissue without detail.
    check_polarity(tissue, search)
    check_detail(tissue)
