"""What the parsers make of a bad file: a refusal, which quotes nothing from the file."""

import errno
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, cast

from microcalc.errors import Refusal

DAMAGED = "the file is damaged or truncated; copy or download it again"

_quiet = ContextVar("quiet", default=False)
for _library in ("pydicom", "tifffile", "imagecodecs"):
    logging.getLogger(_library).addFilter(lambda _: not _quiet.get())


class _WhileQuiet(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _quiet.get()


class _Unheard(Warning, metaclass=_WhileQuiet):
    """The category of every warning in a thread that is quiet, and of none elsewhere."""


@contextmanager
def quietly() -> Iterator[None]:
    """Hide this thread's warnings and the parsers' logs, which quote a patient's details.

    `warnings.catch_warnings` would hide other threads' warnings too, and of two that overlap, the
    last to end restores the other's filter for good.
    """
    filters, ignore = cast(list[Any], warnings.filters), ("ignore", None, _Unheard, None, 0)
    filters.insert(0, ignore)
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)
        with suppress(ValueError):  # Another thread may have reset the filters.
            filters.remove(ignore)


@contextmanager
def blaming_the_file() -> Iterator[None]:
    """For calls that hand a file's bytes to a library, which may answer damage with any error.

    Keep our own logic outside, or its bugs will pass for damage.
    """
    try:
        yield
    except (Refusal, MemoryError, ImportError):
        raise
    except Exception as error:
        # A damaged offset makes an invalid seek, which is no fault of the disk.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise Refusal(DAMAGED) from None
