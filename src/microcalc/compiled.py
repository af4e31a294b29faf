"""The one way in which loops are compiled."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# These let sums vectorise, yet keep NaN and infinity meaningful.
_RELAXED_ARITHMETIC = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS: dict[str, Any] = {
    "fastmath": _RELAXED_ARITHMETIC,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first use. Numba caches beside the source or, if that is read-only, per user."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def subkernel(function: Function) -> Function:
    """A kernel for other kernels to call in their inner loops. It may not allocate memory.

    It compiles sooner, and does not count references to its arrays at every call.
    """
    return register_jitable(_nrt=False, **_OPTIONS)(function)


@cache
def _explain_wait() -> None:
    logging.getLogger("microcalc").info("Compiling for this machine; later runs start at once.")


class _CompilationNotice(event.Listener):
    def on_start(self, _: event.Event) -> None:
        _explain_wait()

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())  # type: ignore[no-untyped-call]
