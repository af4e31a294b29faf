"""The one way in which loops are compiled."""

import logging
import time
from collections.abc import Callable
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
_LONG_WAIT_S = 2
_ONCE = "Compiling for this machine; later runs start at once."
_EVERY_TIME = "Compiling, as every run must until NUMBA_CACHE_DIR names a folder that it may write."


def kernel(function: Function) -> Function:
    """Compile on first use. Numba caches beside the source or, if that is read-only, per user."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither place can be written.
        _notice.text = _EVERY_TIME
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """A kernel for other kernels to call in their inner loops. It may not allocate memory.

    It compiles sooner, and does not count references to its arrays at every call.
    """
    return register_jitable(_nrt=False, **_OPTIONS)(function)


class _CompilationNotice(event.Listener):
    """Explains a long wait, once. A few kernels for another type of pixel need no excuse."""

    def __init__(self) -> None:
        self.text, self._spent_s = _ONCE, 0.0
        self._starts: list[float] = []  # One kernel's compilation may begin another's.

    def on_start(self, _: event.Event) -> None:
        self._starts.append(time.thread_time())

    def on_end(self, _: event.Event) -> None:
        start, before_s = self._starts.pop(), self._spent_s
        self._spent_s += 0 if self._starts else time.thread_time() - start
        if before_s < _LONG_WAIT_S <= self._spent_s:
            logging.getLogger("microcalc").info(self.text)


_notice = _CompilationNotice()
event.register("numba:compile", _notice)  # type: ignore[no-untyped-call]
