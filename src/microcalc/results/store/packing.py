"""An image's findings as bytes.

They are stored as JSON under the names of their fields. So a new field of `Findings`, `Cluster`,
`Calcification` or `Other` needs no line here: records that lack it give its default.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
from pydantic import ConfigDict, TypeAdapter

from microcalc.records import Array, Cluster, Findings

# A NaN would otherwise be written as null. Pydantic takes a config for a union, but not for a
# dataclass alone.
_CONFIG = ConfigDict(ser_json_inf_nan="strings")
_CLUSTER = TypeAdapter[Any](Cluster | None, config=_CONFIG)
_FINDINGS = TypeAdapter[Any](Findings | None, config=_CONFIG)


def pack(findings: Findings) -> dict[str, bytes]:
    """The values for the table `findings`. Raises FloatingPointError unless all are finite."""
    marks = [(cluster.x_px, cluster.y_px, cluster.score) for cluster in findings.proposals]
    lines = b"\n".join(_dump(_CLUSTER, cluster) for cluster in findings.proposals)
    return {
        "marks": np.array(marks, "<f8").tobytes(),
        "rest": _dump(_FINDINGS, replace(findings, proposals=())),
        "proposals": bytes(imagecodecs.zstd_encode(lines, level=1)),
    }


def unpack(marks: bytes, rest: bytes, proposals: bytes) -> Findings:
    clusters = tuple(cluster for _, cluster in unpack_proposals(marks, proposals))
    return replace(unpack_rest(rest), proposals=clusters)


def unpack_marks(marks: bytes) -> Array:
    """A row of x_px, y_px and score for each proposal."""
    return np.frombuffer(marks, "<f8").reshape(-1, 3)


def unpack_rest(rest: bytes) -> Findings:
    """The findings without their proposals."""
    findings: Findings = _FINDINGS.validate_json(rest)
    return findings


def unpack_proposals(
    marks: bytes, proposals: bytes, min_score: float = -math.inf
) -> Iterator[tuple[int, Cluster]]:
    """Those from `min_score` up, each with its number."""
    lines = imagecodecs.zstd_decode(proposals).split(b"\n")
    for index in np.flatnonzero(unpack_marks(marks)[:, 2] >= min_score).tolist():
        yield index + 1, _CLUSTER.validate_json(lines[index])


def _dump(adapter: TypeAdapter[Any], value: object) -> bytes:
    # Findings may hold NumPy's numbers in place of Python's.
    text = adapter.dump_json(value, warnings=False, fallback=lambda number: number.tolist())
    if b'"NaN"' in text or b'Infinity"' in text:
        raise FloatingPointError("the detector gave a value that is NaN or infinite")
    return text
