"""Everything that `train` can be told, and its TOML form."""

import tomllib
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import Field, ValidationError

from microcalc import ammlp
from microcalc.errors import MicrocalcError
from microcalc.models.model import PERCEPTRONS, Model
from microcalc.models.settings import Section, Stages
from microcalc.records import Kind
from microcalc.simulation import Planting

CONFIG = "config.toml"


class PerceptronTraining(Section):
    """How one network is trained. With no scenes it stays as it was, or is left out."""

    scenes: int = Field(ge=0)
    """How many simulated images it learns from."""
    ammlp: ammlp.Settings


def _perceptron(
    scenes: int, hidden: tuple[int, ...], epochs: int, weight_decay: float
) -> PerceptronTraining:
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
    return PerceptronTraining(scenes=scenes, ammlp=settings)


class PictureTraining(Section):
    """How the picture network is trained, on as many scenes as the context network."""

    epochs: int = Field(default=6, ge=0)
    """In each of its two rounds. With none it stays as it was, or is left out."""
    learning_rate: float = Field(default=0.018, gt=0)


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
    """The settings of `train`. `Config.read` takes them from a TOML file.

    Example:
        print(Config(digital_share=0.6, kind="digital").toml())
    """

    digital_share: float = Field(default=0.5, ge=0, le=1)
    """The share of scenes with a digital detector's fine pixels."""
    real_labels: bool | tuple[bool, ...] = True
    """Whether the networks learn from clusters and rejected marks: in all tables, or in each."""
    kind: Kind | tuple[Kind, ...] = "unknown"
    """What the images are, where their files do not say: one kind, or one for each table."""
    stages: Stages = Stages()
    planting: Planting = Planting()
    classifier: PerceptronTraining = _perceptron(1600, (80, 32, 32), 12, 0.02)
    detail: PerceptronTraining = _perceptron(2000, (64, 32), 14, 0.03)
    context: PerceptronTraining = _perceptron(3000, (64, 32), 25, 0.06)
    picture: PictureTraining = PictureTraining()

    @property
    def trains_picture(self) -> bool:
        return bool(self.context.scenes and self.picture.epochs)

    def for_tables(self, count: int) -> tuple[list[Kind], list[bool]]:
        """The `kind` and the `real_labels` of each of so many tables."""

        def for_each(name: str) -> list[Any]:
            values = getattr(self, name)
            if isinstance(values, tuple) and len(values) != count:
                raise MicrocalcError(
                    f"the setting {name} has {len(values)} values for {count} tables; "
                    "give one for each"
                )
            return [*values] if isinstance(values, tuple) else [values] * count

        return for_each("kind"), for_each("real_labels")

    def without_picture(self) -> Self:
        return self.model_copy(update={"picture": self.picture.model_copy(update={"epochs": 0})})

    def starting_from(self, start: Model | None) -> Self:
        """The settings that really hold, as a starting model keeps its stages and its layers."""
        if start is None:
            return self
        settings: dict[str, Any] = self.model_dump() | {"stages": start.stages}
        for name in PERCEPTRONS:
            if network := getattr(start, name):
                hidden, asked = network.sizes[1:-1], settings[name]["ammlp"]["hidden"]
                usual = getattr(Config(), name).ammlp.hidden
                if settings[name]["scenes"] and asked not in (hidden, usual):
                    raise MicrocalcError(
                        f"{name}.ammlp.hidden is {list(asked)}, but the starting model's layers "
                        f"are {list(hidden)}; leave out that setting, or --start"
                    )
                settings[name]["ammlp"]["hidden"] = hidden
        held = self.model_validate(settings)
        can_go_on = start.picture and start.picture.maps_calcifications
        return held if can_go_on else held.without_picture()


def _overlay(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    return defaults | {
        key: _overlay(defaults[key], value)
        if isinstance(value, dict) and isinstance(defaults.get(key), dict)
        else value
        for key, value in given.items()
    }
