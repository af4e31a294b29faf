"""A model on disk: `model.json`, `weights.safetensors`, and its card, `README.md`."""

import json
import os
from functools import cache, lru_cache
from pathlib import Path

import safetensors.numpy
from safetensors import SafetensorError

from microcalc.ammlp import Perceptron
from microcalc.errors import MicrocalcError
from microcalc.models.calibration import Calibration
from microcalc.models.model import NETWORKS, Model
from microcalc.models.settings import Section, Stages
from microcalc.records import Array

FORMAT_VERSION = 1
SHIPPED = ("default", "paper")
DESCRIPTION, WEIGHTS, CARD = "model.json", "weights.safetensors", "README.md"


class _Description(Section):
    format_version: int
    digest: str
    stages: Stages
    calibration: Calibration
    seen: tuple[str, ...]


def load_model(model: Model | str | os.PathLike[str] = "default") -> Model:
    """A shipped model by its name, or the one in a folder."""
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
    description = _Description(
        format_version=FORMAT_VERSION,
        digest=model.digest,
        stages=model.stages,
        calibration=model.calibration,
        seen=tuple(sorted(model.seen)),
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS).write_bytes(safetensors.numpy.save(model.tensors))
    (folder / CARD).write_text(card, encoding="utf-8")
    (folder / DESCRIPTION).write_text(description.model_dump_json(indent=1) + "\n")


@cache
def _load_shipped(name: str) -> Model:
    return load_model(Path(__file__).with_name(name))


@lru_cache(maxsize=8)
def _load(folder: Path, text: bytes) -> Model:
    try:
        if json.loads(text)["format_version"] > FORMAT_VERSION:
            raise MicrocalcError("it was made by a newer microcalc; upgrade to use it")
        about = _Description.model_validate_json(text)
        tensors = safetensors.numpy.load_file(folder / WEIGHTS)
        classifier, detail, context = (_network(tensors, name) for name in NETWORKS)
        if classifier is None:
            raise MicrocalcError(f"{WEIGHTS} holds no classifier")
        seen = frozenset(about.seen)
        model = Model(
            about.stages, classifier, detail, context, about.calibration, seen, folder.name
        )
        if model.digest != about.digest:
            raise MicrocalcError("its files were changed after training; train it again")
    except (ValueError, KeyError, TypeError, OSError, SafetensorError) as error:
        raise MicrocalcError(f"cannot use the model in {folder}: {error}") from error
    return model


def _network(tensors: dict[str, Array], name: str) -> Perceptron | None:
    layers = range(sum(key.startswith(f"{name}.weights.") for key in tensors))
    weights, biases = (
        tuple(tensors[f"{name}.{part}.{layer}"] for layer in layers)
        for part in ("weights", "biases")
    )
    return Perceptron(weights, biases) if layers else None
