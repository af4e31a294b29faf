"""An evaluation as a folder of text, tables and pictures. It names images, never patients."""

from pathlib import Path

from microcalc.evaluation.evaluating import Evaluation
from microcalc.evaluation.report.gallery import draw_misses
from microcalc.evaluation.report.plot import draw_curves
from microcalc.evaluation.report.summary import summarise
from microcalc.evaluation.report.tables import write_tables

__all__ = ["summarise", "write_report"]


def write_report(evaluation: Evaluation, folder: Path | str) -> None:
    """Write the summary, the tables, the curves as PDF, SVG and PNG, and a sheet of the misses.

    Args:
        evaluation: What `evaluate` returned.
        folder: It is made if need be, and an earlier report in it is replaced.

    Example:
        write_report(evaluate("truth.csv", "results"), "report")
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "summary.txt").write_text(summarise(evaluation), "utf-8", "backslashreplace")
    write_tables(evaluation, folder)
    draw_curves(evaluation, folder)
    draw_misses(evaluation, folder / "misses.png")
