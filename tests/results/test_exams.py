from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microcalc.records import Acquisition, Facts
from microcalc.results import FALSE_FLAG_RATE, Entry, Input, assess_exams
from microcalc.results.exams import assess, split_sides

_serial = count()


def view(score, position="L CC", exam="X1", folder="", kind="digital", raw=False):
    said = dict(zip(("side", "view", "view_modifier"), position.split(), strict=False))
    name, analysed = f"{folder}{next(_serial)}", score is not None
    return Entry(
        image=name,
        input=Input(Path(name)),
        status="analysed" if analysed else "refused",
        reason="",
        facts=Facts(Acquisition(kind, raw, **said), (9, 9), pixel_hash=name * analysed),
        patient="P1",
        exam=exam,
        score=score,
        clusters=int(score >= 0.8) if analysed else None,
    )


def unreadable(folder, status="refused", patient=""):
    unread = view(None, exam="", folder=folder)
    return replace(unread, facts=Facts(), status=status, patient=patient)


def verdict(*views):
    (exam,) = assess_exams(views)
    return exam.status, exam.views


def test_the_same_mark_means_less_among_more_views():
    others = [view(0.1, position) for position in ("R CC", "L MLO", "R MLO")]
    assert verdict(view(0.95)) == ("flagged", 1)
    assert verdict(view(0.95), *others) == ("marked", 4)
    assert verdict(view(0.79), *others) == ("clear", 4)
    assert verdict(view(0.98), *others) == ("flagged", 4)
    assert assess_exams([view(0.8), *others])[0].score == pytest.approx(0.5)


@pytest.mark.parametrize("views", [1, 2, 4, 6])
def test_normal_exams_are_flagged_at_the_stated_rate(views):
    # If false marks come at random, the rate f at an image's best one is exponential.
    scores = 1 / (1 + np.random.default_rng(0).exponential(size=(4000, views)))
    exams = assess_exams(view(s, "", f"X{n}") for n, row in enumerate(scores) for s in row)
    flagged = np.mean([exam.status == "flagged" for exam in exams])
    assert flagged == pytest.approx(FALSE_FLAG_RATE, abs=0.02)


def test_an_unanalysed_view_is_never_clear_and_hides_no_flag():
    assert verdict(view(0.1), view(None, "R CC")) == ("incomplete", 2)
    assert verdict(view(0.99), view(None, "R CC")) == ("flagged", 2)
    assert verdict(view(0.1), view(None, raw=True)) == ("incomplete", 1)


@pytest.mark.parametrize("kind", ["stereotactic", "specimen", "other"])
def test_only_ordinary_views_count(kind):
    assert verdict(view(0.1), view(0.1, kind=kind), view(None, kind=kind)) == ("clear", 1)
    (exam,) = assess_exams([view(0.1), view(0.999, kind=kind)])
    assert (exam.status, exam.views, exam.marked_views) == ("marked", 1, f"L CC {kind}")
    assert assess_exams([view(0.997, kind=kind), view(None, exam="X2", kind=kind)]) == []


def test_an_exposure_counts_once():
    processed = view(0.92)
    assert assess_exams([view(0.5, raw=True), processed]) == assess_exams([processed])
    assert verdict(processed, replace(processed, image="copy")) == ("flagged", 1)
    assert verdict(view(0.1), view(0.99, "R CC", raw=True)) == ("flagged", 2)


@pytest.mark.parametrize("form", [{"kind": "synthetic"}, {"raw": True}, {}])
def test_a_view_has_the_highest_score_of_its_images(form):
    (exam,) = assess_exams([view(0.1), view(0.996, **form)])
    assert (exam.status, exam.score, exam.views, exam.clusters) == ("flagged", 0.996, 1, 1)


def test_synthetic_views_alone_get_a_verdict():
    views = [view(0.1, p, kind="synthetic") for p in ("L CC", "R CC", "L MLO", "R MLO")]
    assert verdict(*views) == ("clear", 4)
    assert verdict(*views[1:], view(None, kind="synthetic")) == ("incomplete", 4)


def test_a_view_modifier_makes_another_view():
    (exam,) = assess_exams([view(0.85), view(0.99, "L CC ID", raw=True)])
    assert (exam.status, exam.views, exam.clusters) == ("flagged", 2, 1)


@given(
    scores=st.lists(st.floats(0, 1), min_size=5, max_size=5),
    positions=st.sampled_from([("L CC", "R CC", "L CC ID", "L MLO"), ("",) * 4]),
    twin=st.sampled_from(["L CC", ""]),
    form=st.sampled_from([{"kind": "synthetic"}, {"raw": True}]),
)
def test_a_twin_never_lowers_an_exams_score(scores, positions, twin, form):
    views = list(map(view, scores, positions))
    (before,), (after,) = assess_exams(views), assess_exams([*views, view(scores[4], twin, **form)])
    assert after.views == before.views == 4
    assert after.score >= before.score - 1e-12


def test_a_file_without_a_header_is_charged_to_its_neighbours():
    def statuses(*more):
        views = [view(0.1, exam=name, folder=f"{name}/series/") for name in "ab"]
        return [exam.status for exam in assess_exams([*views, *more])]

    assert statuses(unreadable("a/other/")) == ["incomplete", "clear"]
    assert statuses(unreadable("")) == ["clear", "clear"]
    assert statuses(unreadable("a/", "pending")) == ["incomplete", "incomplete"]


@pytest.mark.parametrize("status", ["refused", "pending"])
def test_a_study_that_is_no_exam_does_not_hide_a_lost_file(status):
    ultrasound = view(None, exam="X2", kind="other")
    assert verdict(view(0.1), ultrasound, unreadable("", status)) == ("incomplete", 1)


def test_a_lost_file_of_a_known_patient_leaves_none_of_their_nearest_exams_clear():
    def statuses(*more):
        places = {"a": "2023/", "b": "2024/", "c": "2024/"}
        views = [view(0.1, exam=exam, folder=folder) for exam, folder in places.items()]
        views[2] = replace(views[2], patient="P2")
        return [exam.status for exam in assess_exams([*views, *more])]

    assert statuses(unreadable("2024/", patient="P1")) == ["clear", "incomplete", "clear"]
    assert statuses(unreadable("", patient="P1")) == ["incomplete", "incomplete", "clear"]
    assert statuses(unreadable("2023/", patient="P2")) == ["clear", "clear", "incomplete"]


def breasts(*views):
    return {side: assess(*own, side) for side, own in split_sides(views, 0).items()}


def test_a_breast_is_judged_by_its_own_views_and_a_cluster_in_both_counts_once():
    views = [view(0.9), best := view(0.96, "L MLO"), view(0.1, "R CC"), view(0.85, "R MLO")]
    (exam,), (left, right) = assess_exams(views), breasts(*views).values()
    assert (left.status, left.views, left.clusters) == ("flagged", 2, 1)
    assert (left.marked_views, left.best_image, left.best_cluster) == ("CC | MLO", best.image, 1)
    assert (right.status, right.marked_views) == ("marked", "MLO")
    assert (exam.status, exam.clusters, exam.marked_views) == ("marked", 2, "L CC | L MLO | R MLO")


def test_an_image_of_no_known_side_is_not_lost_among_the_breasts():
    def statuses(*views):
        return {side: breast.status for side, breast in breasts(*views).items()}

    assert statuses(view(0.1), view(None, "R CC")) == {"L": "clear", "R": "incomplete"}
    assert statuses(view(0.1), view(None, "")) == {"L": "incomplete"}
    assert statuses(view(0.1), view(0.85, "")) == {"": "marked", "L": "clear"}
    assert statuses(view(None, "")) == {"": "incomplete"}


@given(
    st.lists(
        st.tuples(
            st.none() | st.sampled_from([0, 0.5, 0.8, 0.95, 0.999]),
            st.sampled_from(["L CC", "L MLO", "R CC", "B CC", "L", ""]),
            st.sampled_from(["digital", "synthetic", "stereotactic"]),
        ),
        max_size=6,
    )
)
def test_clear_means_that_nothing_was_marked_and_the_counts_add_up(images):
    views = [view(score, position, kind=kind) for score, position, kind in images]
    for exam in assess_exams(views):
        sides = breasts(*views)
        assert exam.status != "clear" or not any(each.clusters for each in views)
        assert (exam.clusters or 0) == sum(breast.clusters or 0 for breast in sides.values())
        for answer in exam, *sides.values():
            assert answer.views > 0
            assert answer.status != "incomplete" or answer.unanalysed
            assert answer.status != "clear" or not (answer.unanalysed or answer.marked_views)
