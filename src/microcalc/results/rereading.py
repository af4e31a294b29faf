"""A run's images, read again. Marks and decisions hold only on the pixels that were analysed."""

from microcalc.errors import MicrocalcError, Refusal
from microcalc.records import Mammogram
from microcalc.results.store import Entry, Outcome, Stamp

_REMEDY = "put it back, or name it to detect again; a review's decisions follow the pixels"


def reread(entry: Entry | Outcome) -> Mammogram:
    """The image as it was analysed, or `MicrocalcError` if its file no longer gives that."""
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


def check_unchanged(outcome: Outcome, stamp: Stamp | None) -> None:
    """Raise `MicrocalcError` unless the file is that of the outcome, when it had this stamp."""
    if stamp and Stamp.of(outcome.input.path) == stamp:
        return
    if outcome.findings:
        reread(outcome)
    elif stamp:
        raise MicrocalcError(f"{outcome.input.path} is missing or has changed; {_REMEDY}")
