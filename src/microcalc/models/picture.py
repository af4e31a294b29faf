"""A trained picture network, which ONNX Runtime runs."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from microcalc.records import Array

MAPS = ("cluster", "artery", "coarse", "foreign")


@dataclass(frozen=True)
class PictureNetwork:
    """A convolutional network, as the bytes of an ONNX file."""

    graph: bytes = field(repr=False)

    @property
    def maps_calcifications(self) -> bool:
        """Whether it also gives a map of single calcifications."""
        return len(_session(self.graph).get_outputs()) > 1

    def logits(self, picture: Array) -> tuple[Array, Array | None]:
        """The `MAPS` of a picture whose sides are multiples of 16, and that of calcifications."""
        maps, *fine = _session(self.graph).run(None, {"picture": picture[None, None].copy()})
        return maps[0], fine[0][0, 0] if fine else None


@lru_cache(maxsize=8)
def _session(graph: bytes) -> Any:
    import onnxruntime

    # On Windows it also reports through the system's event tracing.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Images are spread over the cores, and no two windows need be of one size.
    options.intra_op_num_threads, options.enable_mem_pattern = 1, False
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
