"""From a truth table to a folder of tables and figures."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from microcalc.datasets import read_truth
from microcalc.errors import MicrocalcError
from microcalc.study.config import Config, Variant
from microcalc.study.pictures import draw_learning, draw_stages, write_stages
from microcalc.study.regions import Region, draw_regions
from microcalc.study.tables import Round, finished, summarise, write_tables
from microcalc.study.trials import Prepared, Trial, prepare_regions, run_trial
from microcalc.training.config import CONFIG
from microcalc.training.folds import split
from microcalc.training.run import require_empty
from microcalc.training.sources import Source, in_parallel, survey

log = logging.getLogger("microcalc")


def study(
    truth: Path | str,
    out: Path | str,
    config: Config | None = None,
    *,
    seed: int = 0,
    save_stages: bool = False,
) -> str:
    """Run the paper's experiment on labelled images. This is `microcalc study`.

    Args:
        truth: A truth table with located clusters, normal images and a `patient` column.
        out: A new folder for the tables and figures.
        config: What to compare; by default `Config()`.
        seed: The first of the seeds.
        save_stages: Also write each region as it is, enhanced and segmented.

    Returns:
        The summary in Markdown, as it is written to `summary.md`.

    Example:
        print(study("truth.csv", "study", Config(seeds=2)))
    """
    truth, out, config = Path(truth), Path(out), config or Config()
    require_empty(out, "the study")
    cases = read_truth(truth)
    sources = survey([case for case in cases if case.kind in ("cluster", "normal")])
    _check_patients(sources, config.folds)
    out.mkdir(parents=True, exist_ok=True)

    rounds = []
    # Trials are spread over threads; and with one BLAS thread, sums keep their order.
    with threadpool_limits(1):
        for each in range(seed, seed + config.seeds):
            folds = split(sources, config.folds, each)
            log.info("Seed %d (%d of %d)", each, each - seed + 1, config.seeds)
            regions = draw_regions(folds, config, np.random.default_rng(each))
            trials = _trials(regions, config, each)
            rounds.append(Round(each, [region.place for region in regions], trials))
            if each == seed:
                first = regions

    summary = summarise(rounds, config, left_out=len(cases) - len(sources))
    (out / CONFIG).write_text(config.toml(), encoding="utf-8")
    (out / "summary.md").write_text(summary, encoding="utf-8")
    write_tables(rounds, config, truth.parent.resolve(), out)
    draw_learning(rounds, config, out / "learning.png")
    networks = finished(rounds, config.reference)[0].networks
    shown = next(region for region in first if region.cluster)
    draw_stages(shown, config.stages, networks[shown.place.fold], out / "stages.png")
    if save_stages:
        for number, region in enumerate(first, 1):
            write_stages(region, config.stages, networks[region.place.fold], out / "stages", number)
    return summary


def _check_patients(sources: Sequence[Source], folds: int) -> None:
    for kind, what in ("cluster", "located clusters"), ("normal", "normal images"):
        count = len({source.patient for source in sources if source.case.kind == kind})
        if count < folds:
            raise MicrocalcError(
                f"{folds} folds need {what} of at least {folds} patients, but the table has "
                f"{count}; add images, or lower `folds` in a --config file"
            )


def _trials(regions: Sequence[Region], config: Config, seed: int) -> dict[Variant, Trial | str]:
    def attempt(prepared: Prepared, variant: Variant) -> Trial | str:
        try:
            return run_trial(prepared, variant, seed)
        except MicrocalcError as error:
            if variant == config.reference:
                raise MicrocalcError(f"the reference method failed: {error}") from error
            return str(error)  # That an alternative fails is a result.

    def attempt_all(variants: list[Variant]) -> list[Trial | str]:
        return in_parallel(partial(attempt, prepare_regions(regions, variants[0].stages)), variants)

    variants = dict.fromkeys([config.reference, *(row.variant for row in config.comparisons())])
    alike = [
        [variant for variant in variants if variant.stages == stages]
        for stages in dict.fromkeys(variant.stages for variant in variants)
    ]
    return dict(zip(chain(*alike), chain(*in_parallel(attempt_all, alike)), strict=True))
