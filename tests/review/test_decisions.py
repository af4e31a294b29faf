import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microcalc.errors import MicrocalcError
from microcalc.geometry import Spacing
from microcalc.records import Circle
from microcalc.review import Store
from microcalc.review.decisions import Decision, Review, Stale, marks

TENTH = Spacing(0.1, 0.1)
places = st.lists(st.tuples(st.integers(0, 150), st.integers(0, 150)), unique=True, max_size=8)


def at(x_px, y_px, verdict="accepted"):
    return Decision(verdict, Circle(x_px, y_px, 30))


@given(places, places)
def test_every_decision_shows_once_and_stays_on_its_own_proposal(proposal, proposed, decided):
    review = Review(tuple(at(*place) for place in dict.fromkeys(decided + proposed[:2])))
    found = marks([proposal(*place, 0.9) for place in proposed], review, TENTH)
    shown = [mark.decision for mark in found if mark.decision]
    assert sorted(shown, key=review.decisions.index) == list(review.decisions)
    assert [mark.decision for mark in found[: len(proposed[:2])]] == [at(*p) for p in proposed[:2]]


@pytest.mark.parametrize(("y_mm", "carried"), [(0.1, True), (0.11, False)])
def test_a_decision_carries_over_five_millimetres(proposal, y_mm, carried):
    found = marks([proposal(100, 149, 0.9)], Review((at(100, 100),)), Spacing(y_mm, 0.05))
    assert (found[0].decision is not None) == carried


def test_a_place_holds_one_verdict():
    review = Review().deciding(at(1.3, 1)).deciding(at(1, 1, "rejected"))
    assert review.decisions == (at(1, 1, "rejected"),)
    assert review.deciding(at(9, 9), instead_of=at(1, 1, "rejected")).decisions == (at(9, 9),)


def test_withdrawing_the_last_cluster_does_not_make_an_image_normal():
    assert Review().deciding(at(1, 1)).completing().withdrawing(at(1, 1)) == Review()


def test_an_added_cluster_neither_takes_a_proposal_nor_goes_with_its_rejection(proposal):
    review = Review().deciding(at(9, 9, "added")).deciding(at(9, 9, "rejected"))
    found = marks([proposal(9, 9, 0.1), proposal(20, 20, 0.1)], review, TENTH)
    assert [mark.decision for mark in found] == [at(9, 9, "rejected"), None, at(9, 9, "added")]


def test_changes_at_different_places_merge_and_each_can_be_undone_alone():
    mine, theirs = Review((at(1, 1),)), Review((at(55, 1, "rejected"),))  # They overlap.
    both = theirs.merging(Review(), mine, TENTH)
    assert {*both.decisions} == {*mine.decisions, *theirs.decisions}
    assert both.merging(mine, Review(), TENTH) == theirs


@pytest.mark.parametrize(
    ("theirs", "mine"),
    [
        (Review((at(1, 1),)), Review((at(20, 1, "rejected"),))),
        (Review((at(1, 1),)), Review(complete=True)),
        (Review(complete=True), Review((at(1, 1),))),
    ],
)
def test_a_change_that_another_bears_on_is_refused(theirs, mine):
    Store().change("a", Review.merging, Review(), theirs, TENTH)
    with pytest.raises(Stale):
        Store().change("a", Review.merging, Review(), mine, TENTH)
    assert Store().reviews() == {"a": theirs}


def test_writers_at_once_lose_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: Store().change("a", Review.deciding, at(x, 0)), range(20)))
    assert len(Store().review("a").decisions) == 20


def test_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    path = tmp_path / "old #1?.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.executescript("""
            PRAGMA application_id = 1835225686; PRAGMA user_version = 1;
            CREATE TABLE steps (step INTEGER PRIMARY KEY, pixel_hash, review, time);
            INSERT INTO steps VALUES (1, 'a', '{"complete": true, "decisions": [
                {"verdict": "added", "circle": {"x_px": 1, "y_px": 2, "radius_px": 30}}]}', '')
        """)
        before, old = path.read_bytes(), Review((at(1, 2, "added"),), complete=True)
        assert (Store(path).review("a"), Store(path).bookmark(tmp_path)) == (old, {})
        assert path.read_bytes() == before
        new = Store(path).change("b", Review.completing)
        assert Store(path).reviews() == {"a": old, "b": new}
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(MicrocalcError, match="newer microcalc"):
        Store(path)


def test_other_files_are_refused_and_left_alone(results, scan):
    image = scan("a.png", 1)
    for path in image, results({image: []}) / "results.sqlite":
        before = path.read_bytes()
        with pytest.raises(MicrocalcError, match="decisions"):
            Store(path)
        assert path.read_bytes() == before


def test_by_default_decisions_are_private_and_outside_any_results(tmp_path, monkeypatch):
    monkeypatch.delenv("MICROCALC_DECISIONS")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    path = Store().path
    assert path.is_relative_to(tmp_path)
    assert path.parent.stat().st_mode & 0o077 == 0
