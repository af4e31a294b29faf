"""Figures as text."""

import math
import textwrap

from microcalc.evaluation.figures import Figure

_WIDTH = 100
_SMALLEST_P = 0.001


def wrap(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)


def stated(figure: Figure, difference: bool = False, interval: str = "") -> str:
    """Such as `88.2 % (70.6 to 100.0)`. `interval` goes before the interval's ends."""
    value, low, high = figure.estimate
    if math.isnan(value):
        return "no figure"
    scale, digits, unit = 1, 3, ""
    if figure.measure.endswith("sensitivity"):
        scale, digits, unit = 100, 1, " points" if difference else " %"
    elif figure.measure.endswith("_mm2"):
        digits = 1
    notes = []
    if low < high:  # Two detectors that agree on a few cases may still differ on others.
        notes.append(f"{interval}{low * scale:z.{digits}f} to {high * scale:z.{digits}f}")
    if not math.isnan(p := figure.p_value):
        notes.append(f"p < {_SMALLEST_P}" if p < _SMALLEST_P else f"p = {p:.3f}")
    number = f"{value * scale:{'+' if difference else ''}z.{digits}f}{unit}"
    return f"{number} ({'; '.join(notes)})" if notes else number


def counted(number: int, noun: str) -> str:
    """Such as `1 patient` or `2 patients`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listing(words: list[str]) -> str:
    """Such as `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
