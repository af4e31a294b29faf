"""Train a cross-validated model's perceptrons again from another seed, for `accuracy.py`.

The folds and their picture networks stay, which saves three quarters of the time.

python benchmarks/reseed.py MODEL_DIR SEED OUT_DIR
"""

import sys
from dataclasses import replace
from pathlib import Path

from planted import DATA
from threadpoolctl import threadpool_limits

from microcalc.models import load_model, save_model
from microcalc.training import Config
from microcalc.training.fitting import fit
from microcalc.training.folds import Fold, cross_calibrated, split, write_results
from microcalc.training.sources import survey_tables


def main(folder: Path, seed: int, out: Path) -> None:
    config = Config.read(folder / "config.toml").without_picture()
    sources = survey_tables(
        [DATA / kind / "truth.csv" for kind in ("mias", "digital")], config.kind
    )
    models = [load_model(path) for path in sorted(folder.glob("folds/model-*"))]
    folds = []
    for first, part in zip(models, split(sources, len(models), 0), strict=True):
        assert not first.seen & {source.pixel_hash for source in part}, "train it with seed 0"
        model = fit([source for source in sources if source not in part], config, seed)
        folds.append(Fold.of(replace(model, picture=first.picture), part))
    folds = cross_calibrated(folds)
    for number, fold in enumerate(folds, 1):
        save_model(fold.model, out / "folds" / f"model-{number}", "")
    write_results(folds, out / "folds" / "results")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    with threadpool_limits(1):
        main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
