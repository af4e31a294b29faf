"""The images of one run, for many requests at once. Nothing else can be reached through it."""

from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

from microcalc.errors import MicrocalcError
from microcalc.records import Array, Findings, Mammogram
from microcalc.results import Entry, Record
from microcalc.results.rereading import reread
from microcalc.review.display import middle, pyramid
from microcalc.windowing import grey_window

_KEPT = 6  # Four views hung together, the next image and the last.


@dataclass(frozen=True, kw_only=True)
class Picture:
    """An image made ready for display. `window` and `range` are pairs of grey levels."""

    image: Mammogram
    levels: list[Array]
    window: tuple[float, float]
    range: tuple[float, float]
    middle: tuple[float, float]


class Images:
    def __init__(self, record: Record) -> None:
        self._record, self._lock = record, Lock()
        pool = ThreadPoolExecutor(2)
        # Futures are kept, so a request waits for a prefetch under way instead of repeating it.
        self._decoding = lru_cache(_KEPT)(lambda entry: pool.submit(_picture, entry))

    def entries(self) -> tuple[Entry, ...]:
        with self._lock:
            return self._record.all_entries()

    def warm_up(self, finished: Container[str]) -> None:
        """Load the worklist and, on another core, the image that is likely to open first."""
        for entry in self._record.entries(order="score", status="analysed"):
            if entry.facts.pixel_hash not in finished:
                self._decoding(entry)
                break
        self.entries()

    def entry(self, name: str, pixel_hash: str) -> Entry:
        """The image that a page means, which a rerun may have replaced under its name."""
        try:
            with self._lock:
                entry = self._record.entry(name)
        except KeyError:
            raise MicrocalcError(f"this run has no image named {name}") from None
        if entry.status != "analysed" or entry.facts.pixel_hash != pixel_hash:
            raise MicrocalcError(f"the results of {name} have changed; reload the page")
        return entry

    def findings(self, entry: Entry) -> Findings:
        with self._lock:
            findings = self._record.findings(entry.image)
        if findings is None:
            raise MicrocalcError(f"the results of {entry.image} have changed; reload the page")
        return findings

    def picture(self, entry: Entry) -> Picture:
        try:
            return self._decoding(entry).result()
        except MicrocalcError:
            self._decoding.cache_clear()  # The file may be put back.
            raise


def _picture(entry: Entry) -> Picture:
    image = reread(entry)
    pixels = image.pixels
    return Picture(
        image=image,
        levels=pyramid(pixels),
        window=grey_window(pixels),
        range=(float(pixels.min()), float(pixels.max())),
        middle=middle(pixels),
    )
