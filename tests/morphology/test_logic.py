import numpy as np
import pytest

from microcalc.errors import MicrocalcError
from microcalc.morphology import logic_and, logic_not, logic_or, logic_xor

FIRST, SECOND = np.indices((256, 256), np.uint8)


@pytest.mark.parametrize(
    ("ours", "on_planes"),
    [(logic_and, np.logical_and), (logic_or, np.logical_or), (logic_xor, np.logical_xor)],
)
def test_every_pair_of_levels_combines_plane_by_plane(ours, on_planes):
    ones = on_planes(*(pixels[..., None] > np.arange(255) for pixels in (FIRST, SECOND)))
    np.testing.assert_array_equal(ours(FIRST, SECOND), ones.sum(axis=-1))
    bits = on_planes(np.unpackbits(FIRST), np.unpackbits(SECOND))
    np.testing.assert_array_equal(ours(FIRST, SECOND, "binary").ravel(), np.packbits(bits))


@pytest.mark.parametrize("coding", ["thermometer", "binary"])
def test_de_morgans_law_holds_at_16_bits(coding):
    first, second = np.random.default_rng(0).integers(65536, size=(2, 50, 50), dtype=np.uint16)
    np.testing.assert_array_equal(logic_not(first, coding), 65535 - first)
    np.testing.assert_array_equal(
        logic_not(logic_and(first, second, coding), coding),
        logic_or(logic_not(first, coding), logic_not(second, coding), coding),
    )


@pytest.mark.parametrize("other", [SECOND[:1], SECOND.astype(np.uint16)])
def test_unlike_images_are_refused(other):
    with pytest.raises(MicrocalcError, match="shape and depth"):
        logic_and(FIRST, other)
