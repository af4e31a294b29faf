"""A model in memory."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic_core import to_json

from microcalc.ammlp import Perceptron
from microcalc.models.calibration import Calibration
from microcalc.models.picture import PictureNetwork
from microcalc.models.settings import Stages
from microcalc.records import Array

PERCEPTRONS = ("classifier", "detail", "context")
STORED_AS_TENSORS = (*PERCEPTRONS, "join")


@dataclass(frozen=True, eq=False)
class Model:
    """Settings, networks and calibration. A stage whose network is None passes its input on.

    Attributes:
        stages: The settings of the detector's stages.
        classifier: The perceptron that scores each candidate.
        detail: The one that scores it again where the pixels are fine.
        context: The one that weighs each proposal.
        picture: The convolutional network that looks at each proposal.
        calibration: What turns evidence into scores.
        name: That of its folder.
        join: The one layer that weighs the context and picture networks' log-odds. Without it,
            their plain mean counts.

    Example:
        model = microcalc.load_model()
        print(model.name, model.digest, model.calibration.kinds)
    """

    stages: Stages
    classifier: Perceptron | None = field(default=None, repr=False)
    detail: Perceptron | None = field(default=None, repr=False)
    context: Perceptron | None = field(default=None, repr=False)
    picture: PictureNetwork | None = field(default=None, repr=False)
    calibration: Calibration = field(default_factory=Calibration)
    seen: frozenset[str] = field(default=frozenset(), repr=False)
    """The pixel hashes of the images that it was trained or calibrated on."""
    name: str = "unsaved"
    join: Perceptron | None = field(default=None, repr=False)

    @property
    def tensors(self) -> dict[str, Array]:
        """The perceptrons' weights and biases, by the names under which they are stored."""
        return {
            f"{name}.{part}.{layer}": array
            for name in STORED_AS_TENSORS
            if (network := getattr(self, name))
            for part in ("weights", "biases")
            for layer, array in enumerate(getattr(network, part))
        }

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides the findings. A loaded model keeps its stored one."""
        return self.digest_with({"stages": self.stages, "calibration": self.calibration})

    def digest_with(self, settings: Mapping[str, Any]) -> str:
        """The hash of the networks, and of the `stages` and `calibration` as they are given."""
        digest = hashlib.sha256(to_json(settings["stages"]) + to_json(settings["calibration"]))
        for name, array in self.tensors.items():
            digest.update(name.encode() + array.tobytes())
        digest.update(self.picture.graph if self.picture else b"")
        return digest.hexdigest()[:32]
