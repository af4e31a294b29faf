"""Downloads that were given their full length at once, and still hold zeros where they stopped.

Uncompressed pixels have no checksum, so the zeros must be told from air and from a blank margin.
"""

import numpy as np

from microcalc.errors import Refusal
from microcalc.records import Array

_ROWS_COMPARED = 8
_FEWEST_PX = 8
_FAINT = 1 / 8
_LEAST_SHARE_OF_ROWS = 0.1


def check_is_finished(samples: Array) -> None:
    written = np.asarray(samples.reshape(len(samples), -1).any(axis=1))
    last_rows = np.flatnonzero(written[:-1] & ~written[1:]).tolist()
    if any(_stops_within(samples, row) for row in last_rows) or _stops_across(samples, written):
        raise Refusal(
            "the file is damaged: its pixels turn to zeros part-way, as in an unfinished download; "
            "copy or download it again or, if the zeros are a margin, save it compressed"
        )


def _stops_within(samples: Array, row: int) -> bool:
    """Whether a row ends far sooner than those above it, which no outline or margin does."""
    if row < _ROWS_COMPARED:
        return False
    earlier, previous, last = _filled(samples[[row - _ROWS_COMPARED, row - 1, row]])
    end = np.nonzero(samples[row])[0].max() + 1
    drift = np.sum(earlier != previous) + np.sum(previous[:end] != last[:end])
    # A stray pixel in a margin keeps too little, and the strokes of a label lose too little.
    kept, lost = last.sum(), np.sum(earlier[end:] & previous[end:])
    return bool(kept >= _FEWEST_PX and lost >= _FEWEST_PX + 2 * drift)


def _stops_across(samples: Array, written: Array) -> bool:
    """Whether a breast ends in a straight line where it is wide, as it does after a stop in air."""
    if not written.any() or written[-1 - int(_LEAST_SHARE_OF_ROWS * len(written)) :].any():
        return False
    first, last = np.flatnonzero(written)[[0, -1]]
    filled = _filled(samples[np.linspace(first, last, 32).astype(int)])
    widths = filled.sum(axis=1)
    top, bottom = widths[[0, -1]] / widths.max()
    rim = filled.shape[1] // 50 + 1
    sides = filled[:, :rim].max(axis=1), filled[:, -rim:].max(axis=1)
    wall_and_air = any(one.mean() > 0.9 and not other[-1] for one, other in (sides, sides[::-1]))
    # A crop or a collimated view has a straight top too. An oblique view starts in the first row.
    return bool(wall_and_air and bottom > 0.5 and top < (0.25 if first else 0.8))


def _filled(rows: Array) -> Array:
    """Where they are not zero or nearly so, since air may flicker. Signed air is far from zero."""
    levels = np.abs(np.atleast_3d(rows).astype(np.float32)).max(axis=2)
    return np.asarray(levels > (0 if rows.min() < 0 else _FAINT * levels.max()))
