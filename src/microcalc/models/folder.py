"""A model on disk: `model.json`, its networks' weights, and its card, `README.md`."""

import json
import logging
import os
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError

from microcalc import __version__
from microcalc.ammlp import Perceptron
from microcalc.errors import MicrocalcError
from microcalc.models.calibration import Calibration
from microcalc.models.model import STORED_AS_TENSORS, Model
from microcalc.models.picture import PictureNetwork
from microcalc.models.settings import Section, Stages
from microcalc.records import Array

log = logging.getLogger("microcalc")

FORMAT_VERSION = 3
SHIPPED = ("default", "paper")
DESCRIPTION, WEIGHTS, PICTURE, CARD = (
    "model.json",
    "weights.safetensors",
    "picture.onnx",
    "README.md",
)


class _Description(Section):
    format_version: int
    version: str
    """That of the microcalc whose stages it was calibrated with."""
    digest: str
    stages: Stages
    has_picture: bool
    calibration: Calibration
    seen: tuple[str, ...]


def load_model(model: Model | str | os.PathLike[str] = "default") -> Model:
    """Load a model, so that many calls of `detect` can share it.

    Args:
        model: `"default"`, `"paper"` or a model folder. A loaded model is returned as it is.

    Raises:
        MicrocalcError: There is no such model, or its files were changed after training.

    Example:
        findings = microcalc.detect("scan.dcm", microcalc.load_model("paper"))
    """
    if isinstance(model, Model):
        return model
    if model in SHIPPED:
        return _load_shipped(model)
    folder = Path(model).resolve()
    if not (folder / DESCRIPTION).is_file():
        raise MicrocalcError(
            f"{model} is neither a shipped model ({', '.join(SHIPPED)}) nor a folder with a "
            f"{DESCRIPTION}"
        )
    return _load(folder, (folder / DESCRIPTION).read_bytes())


def save_model(model: Model, folder: Path, card: str) -> None:
    """Write a model so that `load_model` can open it.

    Args:
        model: The model.
        folder: Where to; it is made if need be.
        card: The text of its README, in Markdown.

    Example:
        save_model(load_model(), Path("copy"), "# A copy of the default model")
    """
    description = _Description(
        format_version=FORMAT_VERSION,
        version=__version__,
        digest=model.digest_with(vars(model)),
        stages=model.stages,
        has_picture=model.picture is not None,
        calibration=model.calibration,
        seen=tuple(sorted(model.seen)),
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS).write_bytes(safetensors.numpy.save(model.tensors))
    if model.picture:
        (folder / PICTURE).write_bytes(model.picture.graph)
    (folder / CARD).write_text(card, encoding="utf-8")
    (folder / DESCRIPTION).write_text(description.model_dump_json(indent=1) + "\n")


@cache
def _load_shipped(name: str) -> Model:
    return load_model(Path(__file__).with_name(name))


@lru_cache(maxsize=8)
def _load(folder: Path, text: bytes) -> Model:
    try:
        stored = json.loads(text)
        about = _Description.model_validate(_upgraded(stored))
        tensors = safetensors.numpy.load_file(folder / WEIGHTS)
        model = Model(
            about.stages,
            **{name: _network(tensors, name) for name in STORED_AS_TENSORS},
            picture=PictureNetwork((folder / PICTURE).read_bytes()) if about.has_picture else None,
            calibration=about.calibration,
            seen=frozenset(about.seen),
            name=folder.name,
        )
        # What was stored is hashed, so that a setting added since cannot make it look altered.
        if model.digest_with(stored) != about.digest:
            raise MicrocalcError("its files were changed after training; train it again")
    except (ValueError, KeyError, TypeError, OSError, SafetensorError) as error:
        raise MicrocalcError(f"cannot use the model in {folder}: {error}") from error
    if about.version != __version__:
        log.warning(
            "The model %s was made by microcalc %s, and its scores may have moved since; "
            "fit them anew with microcalc train --recalibrate --start %s",
            *(folder.name, about.version, folder),
        )
    vars(model)["digest"] = about.digest
    return model


def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format_version"] > FORMAT_VERSION:
        raise MicrocalcError("it was made by a newer microcalc; upgrade to use it")
    if stored["format_version"] == FORMAT_VERSION:
        return stored
    calibration = dict(stored["calibration"])
    if stored["format_version"] == 1:
        calibration = {
            "kinds": calibration.pop("kinds"),
            "coarse": calibration,
            "fine": calibration,
        }
        stored = stored | {"version": "0.1.0", "has_picture": False}
    # Its scales were fitted to other stages. Without spreads, they give way to a fresh fit.
    scales = {size: calibration[size] | {"spreads": None} for size in ("coarse", "fine")}
    return stored | {"calibration": calibration | scales}


def _network(tensors: dict[str, Array], name: str) -> Perceptron | None:
    layers = range(sum(key.startswith(f"{name}.weights.") for key in tensors))
    weights, biases = (
        tuple(tensors[f"{name}.{part}.{layer}"] for layer in layers)
        for part in ("weights", "biases")
    )
    return Perceptron(weights, biases) if layers else None
