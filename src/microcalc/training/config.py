"""Everything that `train` can be told, and its TOML form."""

import tomllib
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import Field, ValidationError

from microcalc import ammlp
from microcalc.errors import MicrocalcError
from microcalc.models.settings import Section, Stages
from microcalc.records import Kind
from microcalc.simulation import Planting

CONFIG = "config.toml"


class Lesson(Section):
    """How one network is trained. With no scenes it stays as it was, or is left out."""

    scenes: int = Field(ge=0)
    """How many simulated images it learns from."""
    ammlp: ammlp.Settings


def _lesson(scenes: int, hidden: tuple[int, ...], epochs: int, weight_decay: float) -> Lesson:
    settings = ammlp.Settings(
        hidden=hidden,
        metaplasticity="gaussian",
        b=0.0,
        learning_rate=0.004,
        decay=True,
        weight_decay=weight_decay,
        batch_size=256,
        epochs=epochs,
    )
    return Lesson(scenes=scenes, ammlp=settings)


class TomlSettings(Section):
    """Settings whose file needs only what differs from the defaults."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            return cls.model_validate(_overlay(cls().model_dump(), given))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise MicrocalcError(f"{path}: {'; '.join(faults)}") from error
        except ValueError as error:
            raise MicrocalcError(f"{path} is not TOML in UTF-8: {error}") from error

    def toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json"))


class Config(TomlSettings):
    digital_share: float = Field(default=0.4, ge=0, le=1)
    """The share of scenes with a digital detector's fine pixels."""
    real_labels: bool = True
    """Whether the context network also learns from located clusters and rejected marks."""
    kind: Kind = "unknown"
    """What the images are, where their files do not say."""
    stages: Stages = Stages()
    planting: Planting = Planting()
    classifier: Lesson = _lesson(1200, (80, 32, 32), 10, 0.02)
    detail: Lesson = _lesson(900, (64, 32), 14, 0.03)
    context: Lesson = _lesson(2000, (64, 32), 25, 0.06)


def _overlay(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    return defaults | {
        key: _overlay(defaults[key], value)
        if isinstance(value, dict) and isinstance(defaults.get(key), dict)
        else value
        for key, value in given.items()
    }
