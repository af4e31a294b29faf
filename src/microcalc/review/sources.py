"""A run's images, read again. Marks and decisions hold only on the pixels that were analysed."""

from microcalc.errors import MicrocalcError, Refusal
from microcalc.records import Mammogram
from microcalc.results import Entry

_REMEDY = "put it back, or run detect again: decisions follow the pixels wherever they are"


def reread(entry: Entry) -> Mammogram:
    try:
        image = entry.input.read()
    except Refusal as refusal:
        raise MicrocalcError(
            f"{entry.input.path} can no longer be read ({refusal}); {_REMEDY}"
        ) from None
    if (image.pixel_hash, image.spacing) != (entry.facts.pixel_hash, entry.facts.spacing):
        raise MicrocalcError(
            f"{entry.input.path} has changed since it was analysed, or is now read differently; "
            f"{_REMEDY}"
        )
    return image
