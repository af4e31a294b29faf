"""Random numbers, points and curves, from which the shapes are made."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from microcalc.records import Array

Choice = TypeVar("Choice")

STEP_MM = 0.08
"""The distance between a path's points."""


def pick(rng: Generator, weights: Mapping[Choice, float]) -> Choice:
    shares = np.fromiter(weights.values(), float)
    return list(weights)[rng.choice(len(shares), p=shares / shares.sum())]


def between(rng: Generator, low: float, high: float) -> float:
    """Evenly on a logarithmic scale, as suits a size, a count or a contrast."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def heading(angles: Array) -> Array:
    unit: Array = np.exp(1j * angles[..., None]).view(float)
    return unit


def turned(rng: Generator, xy_mm: Array) -> Array:
    cos, sin = heading(np.array(rng.uniform(0, 2 * np.pi)))
    moved: Array = xy_mm @ np.array([[cos, sin], [-sin, cos]])
    return moved


def cloud(rng: Generator, count: int, sigma_mm: float) -> Array:
    """Points that thin out from the middle or, at times, fill an ellipse evenly."""
    if rng.random() < 0.3:
        xy_mm = 2 * np.sqrt(rng.random((count, 1))) * heading(rng.uniform(0, 2 * np.pi, count))
    else:
        xy_mm = rng.normal(size=(count, 2)).clip(-2.7, 2.7)
    return turned(rng, xy_mm * sigma_mm * (1, rng.uniform(0.5, 1)))


def waves(rng: Generator, count: int, length_mm: float) -> Array:
    """Values of about unit deviation along a path, which change over `length_mm`."""
    places = np.arange(count) * STEP_MM / length_mm + rng.random()
    knots = rng.normal(0, 1.2, int(places[-1]) + 2)
    return np.interp(places, np.arange(len(knots)), knots)


def path(
    rng: Generator, length_mm: float, bend: float, bend_mm: float = 1.0, angle: float | None = None
) -> Array:
    """A centred curve that turns by about `bend` radians a mm, one way for about `bend_mm`."""
    turns = bend * STEP_MM * waves(rng, int(length_mm / STEP_MM) + 2, bend_mm)
    angles = turns.cumsum()
    angles += (rng.uniform(0, 2 * np.pi) if angle is None else angle) - angles.mean()
    xy_mm = STEP_MM * heading(angles).cumsum(axis=0)
    centred: Array = xy_mm - xy_mm[len(xy_mm) // 2]
    return centred


def directions(path_mm: Array) -> Array:
    dx, dy = np.gradient(path_mm, axis=0).T
    angles: Array = np.arctan2(dy, dx)
    return angles


def oval(rng: Generator, radius_mm: float, flattest: float, turns: float = 1.0) -> Array:
    angles = np.arange(0, 2 * np.pi * turns, STEP_MM / radius_mm)
    return turned(rng, radius_mm * heading(angles) * (1, rng.uniform(flattest, 1)))


def polyline(corners_mm: Array) -> Array:
    """A path through these corners."""
    along = np.append(0, np.hypot(*np.diff(corners_mm, axis=0).T).cumsum())
    steps = np.arange(0, along[-1] + STEP_MM, STEP_MM)
    return np.column_stack([np.interp(steps, along, axis) for axis in corners_mm.T])
