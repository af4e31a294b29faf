"""The one way in which loops are compiled."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# These let sums vectorise, yet keep NaN and infinity meaningful.
_RELAXED_ARITHMETIC = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile on first use. Numba caches beside the source or, if that is read-only, per user."""
    jit = numba.njit(cache=True, nogil=True, fastmath=_RELAXED_ARITHMETIC, error_model="numpy")
    return cast(Function, jit(function))


@cache
def _explain_wait() -> None:
    logging.getLogger("microcalc").info("Compiling for this machine; later runs start at once.")


class _CompilationNotice(event.Listener):
    def on_start(self, _: event.Event) -> None:
        _explain_wait()

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())  # type: ignore[no-untyped-call]
