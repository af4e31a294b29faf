import math
import sqlite3
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microcalc import Calcification, Cluster, Findings, MicrocalcError, Other, load_results
from microcalc.records import Acquisition, Facts
from microcalc.results import Input, Outcome, Record, Run, export

RUN = Run(
    Path("/data"), "model", model_digest="abc", seen=frozenset({"hash"}), calibrated_on=("film",)
)

numbers = st.floats(-1e6, 1e6)
spots = st.lists(st.builds(Calcification, *[numbers] * 5), max_size=4).map(tuple)
outlines = st.lists(st.tuples(numbers, numbers), max_size=4).map(tuple)
clusters = st.builds(Cluster, *[numbers] * 4, st.just("linear"), outlines, spots)
others = st.builds(Other, st.sampled_from(["artery", "foreign"]), *[numbers] * 3, outlines)


def cluster(score):
    return Cluster(1, 2, score, 3, "grouped", ((0, 0), (4, 4)), (Calcification(1, 2, 1, 0.3, 5),))


def outcome(name, *scores, patient=""):
    findings, about = Findings(tuple(map(cluster, scores))), Acquisition(patient_id=patient)
    return Outcome(Input(RUN.root / name), "analysed", "", findings, Facts(about))


@given(*(st.lists(each, max_size=4).map(tuple) for each in (clusters, others)))
def test_findings_come_back_exactly(tmp_path_factory, proposals, others):
    folder = tmp_path_factory.mktemp("record")
    with Record.create(folder, RUN) as record:
        record.add(outcome("a", 0.5))
        record.add(replace(outcome("a"), findings=Findings(proposals, others=others)))
    with Record.open(folder) as record:
        assert record.run == RUN
        assert record.findings("a") == Findings(proposals, others=others)
        assert [mark[2:] for mark in record.marks()] == [
            (c.x_px, c.y_px, c.score) for c in proposals
        ]


@pytest.mark.parametrize(
    "change",
    [
        {"score": math.nan},
        {"outline": ((0, math.inf),)},
        {"calcifications": (Calcification(1, 2, 3, 4, np.float32("nan")),)},
    ],
)
def test_a_nan_anywhere_is_a_failure(tmp_path, change):
    with Record.create(tmp_path, RUN) as record:
        record.add(replace(outcome("a"), findings=Findings((replace(cluster(1), **change),))))
        entry = record.entry("a")
        assert (entry.status, entry.clusters, entry.score) == ("failed", None, None)
        assert "NaN" in entry.reason
        assert not record.marks()


def test_a_worklist_is_sorted_filtered_and_readable_during_a_run(tmp_path):
    with Record.create(tmp_path, RUN) as writer, Record.open(tmp_path) as record:
        assert record.count() == 0
        for added in outcome("a%", 0.5), outcome("B", 0.9, 0.8, 0.7), outcome("c"):
            writer.add(added)
        writer.add(Outcome(Input(RUN.root / "d"), "refused", "why"))

        def names(**filters):
            return [entry.image for entry in record.entries(**filters)]

        assert names(order="score") == ["d", "B", "a%", "c"]
        assert names(order="score", offset=1, limit=2) == ["B", "a%"]
        assert (names(text="b"), names(text="%"), names(at_least=0.6)) == (["B"], ["a%"], ["B"])
        assert record.count(status="analysed") == 3
        assert [entry.clusters for entry in record.entries()] == [2, 0, 0, None]
        assert record.findings("d") is None


@given(order=st.permutations(["a1", "b2", "c1", "d3"]))
def test_keys_follow_the_names_and_not_the_order_of_arrival(tmp_path_factory, order):
    with Record.create(tmp_path_factory.mktemp("record"), RUN) as record:
        for name in order:
            record.add(outcome(name, patient=name[1]))
            list(record.entries())
        keys = [entry.patient for entry in record.entries()]
    assert keys == ["P00001", "P00002", "P00001", "P00003"]


def test_tables_hold_the_clusters_at_the_threshold(tmp_path):
    with Record.create(tmp_path, RUN) as record:
        record.add(outcome("a.png", 0.8, 0.7999999))
        export(record)
    assert (tmp_path / "clusters.csv").read_text().splitlines()[1:] == [
        'a.png,1,1.0,2.0,0.8,1,3.0,grouped,"[[0.00,0.00],[4.00,4.00]]",,,,,,,'
    ]
    spots = (tmp_path / "calcifications.csv").read_text().splitlines()
    assert spots[1:] == ["a.png,1,1.0,2.0,1.0,0.3,5.0,,,,"]


def test_other_findings_are_listed_and_flag_no_exam(tmp_path):
    artery = Other("artery", 1.234, 2, 30, ((0, 0), (9, 0), (9, 9), (8, 1)))
    facts, findings = Facts(Acquisition(study_uid="1.2")), Findings((), others=(artery,) * 2)
    with Record.create(tmp_path, RUN) as record:
        record.add(Outcome(Input(RUN.root / "a.png"), "analysed", "", findings, facts))
        export(record)
    assert (tmp_path / "others.csv").read_text().splitlines()[:2] == [
        "image,other,kind,x_px,y_px,size_mm,outline,length_mm,area_mm2",
        'a.png,1,artery,1.23,2.0,30.0,"[[0.00,0.00],[9.00,0.00],[9.00,9.00],[8.00,1.00]]",,',
    ]
    results = load_results(tmp_path)
    assert results.others.equals(pd.read_csv(tmp_path / "others.csv"))
    assert results.exams[["status", "score", "clusters"]].to_numpy().tolist() == [["clear", 0, 0]]
    assert len(repr(results)) < 100


def test_findings_from_elsewhere_may_hold_numpy_numbers_but_no_unknown_extent(tmp_path):
    theirs = replace(cluster(np.float32(0.5)), outline=np.array([[0, 0], [4, 4]]))
    with Record.create(tmp_path, RUN) as record:
        record.add(replace(outcome("a"), findings=Findings((theirs,))))
        assert record.findings("a").proposals == (cluster(0.5),)
        with pytest.raises(ValueError, match="extent"):
            record.add(replace(outcome("b"), findings=Findings((replace(theirs, extent="big"),))))
        assert record.count() == 1


@given(order=st.permutations("abcde"), stops=st.sets(st.integers(0, 4)))
def test_a_key_is_final_once_shown_in_whatever_order_and_sittings_a_run_goes(
    tmp_path_factory, order, stops
):
    folder, patients = tmp_path_factory.mktemp("record"), dict(zip("abcde", "12132", strict=True))
    with Record.create(folder, RUN) as record:
        record.enrol([Input(RUN.root / name) for name in order], [])
    for start, end in pairwise(sorted({0, *stops, 5})):
        with Record.create(folder, RUN) as record:
            for name in order[start:end]:
                record.add(outcome(name, patient=patients[name]))
                shown = {entry.image: entry.patient for entry in record.entries()}
                assert all(key in ("", f"P0000{patients[at]}") for at, key in shown.items())
    assert all(shown.values())


def test_unusable_records_are_refused_with_the_cause(tmp_path):
    with pytest.raises(MicrocalcError, match="not a results folder"):
        Record.open(tmp_path)
    with Record.create(tmp_path, RUN):
        pass
    sqlite3.connect(tmp_path / "results.sqlite").execute("PRAGMA user_version = 4")
    with pytest.raises(MicrocalcError, match="newer microcalc"):
        Record.open(tmp_path)
    (tmp_path / "results.sqlite").write_text("something else entirely")
    with pytest.raises(MicrocalcError, match="not a database"), Record.create(tmp_path, RUN):
        pass
    assert (tmp_path / "results.sqlite").read_text() == "something else entirely"
