"""The page that says where a model came from."""

from collections import Counter
from collections.abc import Sequence

from microcalc import __version__
from microcalc.models import Model
from microcalc.training.sources import Source


def card(model: Model, sources: Sequence[Source], origin: str) -> str:
    """The model's README, in Markdown.

    Args:
        model: The model as it is saved.
        sources: The tables' images; those that it has seen are counted.
        origin: How it was made.

    Example:
        save_model(model, folder, card(model, sources, "from seed 0"))
    """
    kinds = Counter(source.case.kind for source in sources if source.pixel_hash in model.seen)
    patients = {source.patient for source in sources if source.pixel_hash in model.seen}
    coarse, fine = model.calibration.coarse.normal_images, model.calibration.fine.normal_images
    return f"""# A microcalc model

For research, not diagnosis. The terms of the images that it learnt from apply to it too.

| | |
|---|---|
| Made | by microcalc {__version__}, {origin} |
| Images | {", ".join(f"{n} {kind}" for kind, n in sorted(kinds.items()))} |
| Patients | {len(patients)} |
| Calibrated on | {coarse} normal images with coarse pixels, and {fine} with fine ones |
| Hash | `{model.digest}` |

To measure it, train with `--folds`, or run `microcalc evaluate` on other patients.
"""
