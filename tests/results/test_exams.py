from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from microcalc.records import Acquisition
from microcalc.results import FALSE_FLAG_RATE, Entry, Input, assess_exams
from microcalc.results.entries import PENDING

_serial = count()


def view(score, position="L CC", exam="X1", folder="", kind="digital", raw=False):
    name, about = f"{folder}{next(_serial)}", Acquisition(kind, raw, *position.split())
    status, digest, clusters = ("refused", "", None) if score is None else ("analysed", name, 0)
    facts = about, (9, 9), None, digest, "P1", exam, score, clusters
    return Entry(name, Input(Path(name)), status, "", *facts)


def unreadable(folder, reason="empty"):
    return replace(view(None, exam="", folder=folder), shape=None, reason=reason)


def verdict(*views):
    (exam,) = assess_exams(views)
    return exam.status, exam.views


def test_the_same_mark_means_less_among_more_views():
    others = [view(0.1, position) for position in ("R CC", "L MLO", "R MLO")]
    assert verdict(view(0.95)) == ("flagged", 1)
    assert verdict(view(0.95), *others) == ("clear", 4)
    assert verdict(view(0.98), *others) == ("flagged", 4)
    assert assess_exams([view(0.8), *others])[0].score == pytest.approx(0.5)


@pytest.mark.parametrize("views", [1, 2, 4, 6])
def test_normal_exams_are_flagged_at_the_stated_rate(views):
    # If false marks come at random, the rate f at an image's best one is exponential.
    scores = 1 / (1 + np.random.default_rng(0).exponential(size=(4000, views)))
    exams = assess_exams(view(s, exam=f"X{n}") for n, row in enumerate(scores) for s in row)
    flagged = np.mean([exam.status == "flagged" for exam in exams])
    assert flagged == pytest.approx(FALSE_FLAG_RATE, abs=0.02)


def test_an_unanalysed_view_is_never_clear_and_hides_no_flag():
    assert verdict(view(0.1), view(None, "R CC")) == ("incomplete", 2)
    assert verdict(view(0.99), view(None, "R CC")) == ("flagged", 2)
    assert verdict(view(0.1), view(None, raw=True)) == ("incomplete", 1)


@pytest.mark.parametrize("kind", ["synthetic", "stereotactic", "specimen", "other"])
def test_only_ordinary_views_count(kind):
    assert verdict(view(0.1), view(0.999, kind=kind), view(None, kind=kind)) == ("clear", 1)
    assert verdict(view(0.1, kind=kind)) == ("incomplete", 0)


def test_an_exposure_counts_once():
    processed = view(0.92)
    assert assess_exams([view(0.5, raw=True), processed]) == assess_exams([processed])
    assert verdict(processed, replace(processed, image="copy")) == ("flagged", 1)
    assert verdict(processed, view(0.5)) == ("clear", 2)
    assert verdict(view(0.1), view(0.99, "R CC", raw=True)) == ("flagged", 2)


def test_a_file_without_a_header_is_charged_to_its_neighbours():
    def statuses(*more):
        views = [view(0.1, exam=name, folder=f"{name}/series/") for name in "ab"]
        return [exam.status for exam in assess_exams([*views, *more])]

    assert statuses(unreadable("a/other/")) == ["incomplete", "clear"]
    assert statuses(unreadable("")) == ["clear", "clear"]
    assert statuses(unreadable("", PENDING)) == ["incomplete", "incomplete"]
