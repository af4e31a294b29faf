"""How often the p-values and the intervals of `evaluate` are wrong, on simulated detectors.

python benchmarks/significance.py
"""

import runpy
from pathlib import Path

import numpy as np

from microcalc.evaluation import RATES
from microcalc.evaluation.measuring import CLUSTER_MEASURES, _along_curves
from microcalc.evaluation.pairing import Pairing

TRIALS, RESAMPLES = 400, 200
few_normals = runpy.run_path(Path(__file__).parents[1] / "tests/evaluation/test_curves.py")[
    "few_normals"
]


def trial(random, sizes, true):
    """For each figure, whether p is under 0.05 and whether the interval holds the truth."""
    pairing = Pairing(["A", "B"], RESAMPLES, int(random.integers(2**31)))
    rows = [*_along_curves(CLUSTER_MEASURES, [*few_normals(random, *sizes)], {}, RATES, pairing)]
    value, low, high = np.transpose([row.estimate for row in rows[: len(true)]])
    p = np.array([row.p_value for row in rows if row.detector == "A minus B"][: len(true)])
    return np.where(np.isnan(value), np.nan, [p <= 0.05, (low <= true) & (true <= high)])


if __name__ == "__main__":
    random = np.random.default_rng(1)
    everybody = few_normals(random, 30_000, 30_000)[0]
    found = everybody.sensitivity()
    print(
        "| Patients with clusters, normal | Share of trials |", *(f"{r:g} |" for r in RATES), end=""
    )
    print(" Mean | Partial area |\n" + "|---" * (len(RATES) + 4) + "|")
    for sizes in (60, 10), (100, 20):
        mean = found[np.multiply(RATES, sizes[1]) >= 1].mean()
        true = np.append(found, [mean, everybody.partial_area()])
        shares = np.mean([trial(random, sizes, true) for _ in range(TRIALS)], axis=0)
        for name, row in zip(("p is 0.05 or less", "The interval holds"), shares, strict=True):
            cells = (
                "no figure |" if np.isnan(share) else f"{100 * share:.0f} % |" for share in row
            )
            print("| {}, {} |".format(*sizes), name, "|", *cells)
