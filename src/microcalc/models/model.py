"""A model in memory."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

from microcalc.ammlp import Perceptron
from microcalc.models.calibration import Calibration
from microcalc.models.settings import Stages
from microcalc.records import Array

NETWORKS = ("classifier", "detail", "context")


@dataclass(frozen=True, eq=False)
class Model:
    """Settings, networks and calibration. A stage whose network is None passes its input on."""

    stages: Stages
    classifier: Perceptron = field(repr=False)
    detail: Perceptron | None = field(default=None, repr=False)
    context: Perceptron | None = field(default=None, repr=False)
    calibration: Calibration = field(default_factory=Calibration)
    seen: frozenset[str] = field(default=frozenset(), repr=False)
    """The pixel hashes of the images that it was trained or calibrated on."""
    name: str = "unsaved"

    @property
    def tensors(self) -> dict[str, Array]:
        return {
            f"{name}.{part}.{layer}": array
            for name in NETWORKS
            if (network := getattr(self, name))
            for part in ("weights", "biases")
            for layer, array in enumerate(getattr(network, part))
        }

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides the findings."""
        settings = self.stages.model_dump_json() + self.calibration.model_dump_json()
        digest = hashlib.sha256(settings.encode())
        for name, array in self.tensors.items():
            digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()[:32]
