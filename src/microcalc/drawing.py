"""What all pictures of findings share, and the way to draw one on Matplotlib axes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from microcalc.geometry import Spacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes

Colour = tuple[int, int, int]
"""Red, green and blue, from 0 to 255."""

CLUSTER: Colour = 255, 190, 60
CALCIFICATION: Colour = 90, 215, 235
OTHER: Colour = 240, 120, 220


def show_image(pixels: NDArray[Any], spacing: Spacing, axes: "Axes | None") -> "Axes":
    """Show the pixels in their true proportions, on new axes unless some are given."""
    from microcalc.windowing import grey_window  # The records are imported without OpenCV.

    if axes is None:
        from matplotlib import pyplot

        _, axes = pyplot.subplots()
    low, high = grey_window(pixels)
    axes.imshow(pixels, "gray", vmin=low, vmax=high, aspect=spacing.y_mm / spacing.x_mm)
    axes.autoscale(False)  # An outline may reach past the edge of the image.
    return axes


def show_outline(
    axes: "Axes", outline: Sequence[tuple[float, float]], label: str, colour: Colour
) -> None:
    """Draw a polygon, with its label above its highest corner."""
    ink = "#" + bytes(colour).hex()
    corners = np.reshape(outline, (-1, 2))
    axes.fill(*corners.T, fill=False, color=ink, linewidth=1)
    if outline:
        top = min(outline, key=lambda corner: corner[1])
        text = axes.annotate(label, top, (0, 5), textcoords="offset points", ha="center")
        text.set(color=ink, size="small", bbox={"color": "black", "alpha": 0.6, "pad": 1})


def show_thin(axes: "Axes", outlines: Sequence[Sequence[tuple[float, float]]]) -> None:
    """Draw the outlines of calcifications, which may be thousands."""
    from matplotlib.collections import PolyCollection

    ink = "#" + bytes(CALCIFICATION).hex()
    axes.add_collection(PolyCollection(outlines, facecolor="none", edgecolor=ink, linewidth=0.5))
