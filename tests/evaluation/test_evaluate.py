import re
import runpy
import shutil
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from microcalc.datasets import read_truth
from microcalc.datasets.tables import read_table, write_table
from microcalc.errors import MicrocalcError
from microcalc.evaluation import HitRule, Protocol, evaluate, match_proposals
from microcalc.evaluation.report import summarise, write_report
from microcalc.geometry import Spacing
from microcalc.records import Acquisition, Calcification, Cluster, Facts, Findings
from microcalc.results import Input, Outcome, Record, Run, export

TRUTH = """image,patient,spacing_mm,kind,x_px,y_px,radius_px,density,name
c1.png,Ann-1,0.2,cluster,50,50,10,dense,Ann Secret
c1.png,Ann-1,0.2,cluster,150,150,10,dense,Ann Secret
n1.png,Ann-1,0.2,normal,,,,dense,Ann Secret
=c2.png,Bea-2,0.2,cluster,50,50,10,fatty,
n2.png,Bea-2,0.2,normal,,,,fatty,
n3.png,Cat-3,0.2,normal,,,,fatty,
n4.png,Cat-3,0.2,normal,,,,fatty,
o.png,Dee-4,0.2,other,,,,fatty,
u.png,Eve-5,0.2,unlocated,,,,fatty,
"""
MARKS = {
    "c1.png": [(52, 50, 0.95), (48, 50, 0.9), (100, 10, 0.88)],
    "n1.png": [(9, 9, 0.85)],
    "=c2.png": [(50, 60, 0.7)],
    "n2.png": [(9, 9, 0.6)],
    "n3.png": [],
    "n4.png": [],
    "o.png": [(9, 9, 0.99)],
    "u.png": [(9, 9, 0.97)],
}
QUICK = {"rates": (0, 0.25, 1), "resamples": 50}


@pytest.fixture
def truth(tmp_path):
    (tmp_path / "truth.csv").write_text(TRUTH)
    return tmp_path / "truth.csv"


def mark(x_px, y_px, score, places=()):
    spots = tuple(Calcification(*xy, score, 0.3, 5) for xy in places)
    return Cluster(x_px, y_px, score, 5, "grouped", (), spots)


def record(folder, marks, seen=(), root=None, patients=None, studies=None, **about_run):
    """An image's hash is its name, and None for its marks means that it was refused."""
    root = root or folder.parent
    with Record.create(folder, Run(root, "model", seen=frozenset(seen), **about_run)) as results:
        for name, own in marks.items():
            source = Input(root / name, patient=(patients or {}).get(name, ""))
            about = Acquisition(study_uid=(studies or {}).get(name, ""))
            if own is None:
                results.add(Outcome(source, "refused", "truncated", facts=Facts(about)))
                continue
            findings = Findings(tuple(mark(*each) for each in own))
            facts = Facts(about, (200, 300), Spacing(0.2, 0.2), pixel_hash=name)
            results.add(Outcome(source, "analysed", "", findings, facts))
    return folder


def tables(folder, marks):
    write_table(folder / "images.csv", ["image", "status"], [(name, "analysed") for name in marks])
    rows = [(name, *mark) for name, own in marks.items() for mark in own]
    write_table(folder / "clusters.csv", ["image", "x_px", "y_px", "score"], rows)
    return folder


def run(*paths, **options):
    return evaluate(*paths, protocol=Protocol(**QUICK | options))


def found(figures, rates=QUICK["rates"], **which):
    rows = [figures.get("sensitivity", rate, **which) for rate in rates]
    return [round(row.estimate.value * row.size, 6) for row in rows]


def test_figures_by_hand(truth, tmp_path):
    figures = run(truth, record(tmp_path / "r", MARKS), by=("Density",)).headline
    assert found(figures) == [1, 2, 2]
    assert figures.get("false_marks").estimate.value == 1 / 4
    assert figures.get("image_auc").estimate.value == pytest.approx(11 / 12)
    assert (figures.get("exam_auc").size, figures.get("exam_auc").estimate.value) == (4, 1)
    assert found(figures, group="density: dense") == [1, 1, 1]
    assert found(figures, group="density: fatty") == [0, 1, 1]
    assert figures.get("false_marks", 0.25, "density: dense").estimate.value == 1


def test_summary_figures_by_hand(truth, tmp_path):
    # Of four normals, none, one and all marks allow 1, 2 and 2 of the three clusters. One cluster
    # lifts the curve from rate 0 and one from 0.25, which is the dense normal's mark.
    figures = run(truth, record(tmp_path / "r", MARKS), by=("density",)).headline
    for group, mean, area in ("", 5 / 9, 1.75 / 3), ("density: fatty", 2 / 3, 0.75):
        assert figures.get("mean_sensitivity", group=group).estimate.value == pytest.approx(mean)
        assert figures.get("partial_area", group=group).estimate.value == pytest.approx(area)


def test_no_figure_at_a_rate_that_the_normals_are_too_few_to_measure(truth, tmp_path):
    evaluation = run(truth, *[record(tmp_path / "r", MARKS)] * 2, rates=(0.05, 0.125, 0.25, 1))
    low = [row for row in evaluation.headline.rows if row.rate in (0.05, 0.125)]
    assert low
    assert np.isnan([(*row.estimate, row.p_value) for row in low]).all()
    assert evaluation.headline.get("mean_sensitivity").estimate.value == pytest.approx(2 / 3)
    said = " ".join(summarise(evaluation).split())
    assert "No figure at 0.05 and 0.125 false marks per image" in said
    assert "mean sensitivity at rates of 0.25 and 1 was" in said


def test_each_lesion_goes_by_its_own_cell(truth, tmp_path):
    text = TRUTH.replace("150,150,10,dense", "150,150,10,mixed").replace(
        ",name", ",name,cluster_label"
    )
    truth.write_text(text.replace("50,50,10,fatty,", "50,50,10,fatty,,benign"))
    options = {"by": ("density", "cluster_label"), "false_marks": "all"}
    figures = run(truth, record(tmp_path / "r", MARKS), **options).headline
    sizes = {row.group: row.size for row in figures.rows if row.measure == "partial_area"}
    assert sizes == {"": 3, "cluster_label: (empty)": 2, "cluster_label: benign": 1} | {
        f"density: {value}": 1 for value in ("dense", "fatty", "mixed")
    }
    assert [found(figures, [1], group=f"density: {v}") for v in ("dense", "mixed")] == [[1], [0]]
    assert [figures.get("false_marks", group=f"density: {v}").size for v in ("dense", "mixed")] == [
        2,
        1,
    ]


def test_a_huge_mark_shows_in_the_area_that_it_covers(truth, tmp_path):
    def square(side_px):
        return [(x, y) for x in (0, side_px) for y in (0, side_px)]

    marks = {name: [] for name in MARKS}
    marks["c1.png"] = [(100, 100, 0.9, [*square(200), (50, 50), (51, 50), (50, 51)])]
    marks["n1.png"] = [(9, 9, 0.85, square(10)), (9, 9, 0.1, square(20))]
    folder = record(tmp_path / "r", marks, min_score=0)
    with Record.open(folder) as results:
        export(results)
    shutil.copytree(folder, tmp_path / "t", ignore=shutil.ignore_patterns("*.sqlite*"))
    figures = run(
        truth, [folder, tmp_path / "t", tables(tmp_path / "p", MARKS)], min_score=0.8
    ).headline
    for detector in "AB":
        assert found(figures, [None], detector=detector) == [1]
        areas = [figures.get("marked_mm2", r, detector=detector).estimate.value for r in (0, None)]
        assert areas == pytest.approx([1600 / 8, 1604 / 8])
        assert figures.get("hit_mm2", detector=detector).estimate.value == pytest.approx(1600)
    assert figures.get("marked_mm2", 1).estimate.value == pytest.approx(1620 / 8)
    assert np.isnan(figures.get("marked_mm2", detector="C").estimate.value)


def test_a_tables_calcifications_are_joined_to_their_marks(truth, tmp_path):
    folder, header = tables(tmp_path / "t", MARKS), "image,cluster,x_px,y_px,score\n"
    (folder / "clusters.csv").write_text(marks := header + "=c2.png,7,120,50,0.9\n")
    (folder / "calcifications.csv").write_text(header + "=c2.png,7.0,50,50,\n" * 3)
    assert found(run(truth, folder).headline, [None]) == [1]
    (folder / "clusters.csv").write_text(marks + "=c2.png,7,9,9,0.1\n")
    with pytest.raises(MicrocalcError, match=r"line 2: clusters\.csv has two marks named 7"):
        run(truth, folder)


def test_any_number_of_detectors_under_the_users_names(truth, tmp_path):
    blind = record(tmp_path / "b", {name: [] for name in MARKS})
    folders = {"=ours": record(tmp_path / "a", MARKS), "_$x^{$ <b>": blind, "same": tmp_path / "a"}
    evaluation = run(truth, folders)
    write_report(evaluation, out := tmp_path / "out")
    rows = read_table(out / "figures.csv", ["detector"])
    means = {
        r["detector"]: (r["value"], bool(r["p_value"])) for r in rows if "mean" in r["measure"]
    }
    assert means == {
        "=ours": ("0.555556", False),
        "_$x^{$ <b>": ("0.0", False),
        "same": ("0.555556", False),
        "=ours minus _$x^{$ <b>": ("0.555556", True),
        "=ours minus same": ("0.0", True),
    }
    assert evaluation.headline.get("partial_area", detector="=ours minus same").p_value == 1
    drawing = ElementTree.parse(out / "froc.svg").getroot()
    assert {*folders} <= {each.text for each in drawing.iterfind(".//{*}text")}
    assert float(drawing.get("width").removesuffix("pt")) == pytest.approx(85 / 25.4 * 72)
    assert len([g for g in drawing.iterfind(".//{*}g") if "PolyCollection" in g.get("id", "")]) == 3
    assert b"/Type3" not in (out / "froc.pdf").read_bytes()
    with pytest.raises(MicrocalcError, match="cannot name a detector"):
        run(truth, {"a": blind, "b": blind, "a minus b": blind})


def test_long_names_and_close_rates_stay_readable_in_a_column(truth, tmp_path):
    name = "Müller and Søn (2024), ResNet-50 with test-time augmentation, retrained on our films"
    folder, rates = record(tmp_path / "r", MARKS), tuple(np.arange(1, 11) / 10)
    write_report(run(truth, {"ours": folder, name: folder}, rates=rates), tmp_path)
    texts = [each.text for each in ElementTree.parse(tmp_path / "froc.svg").iterfind(".//{*}text")]
    assert texts[:5] == ["0.1", "0.2", "0.4", "0.7", "False marks per normal image"]
    assert name in " ".join(texts)
    assert max(map(len, texts)) <= 32


@pytest.mark.parametrize(("marks", "is_below"), [(MARKS, True), (dict.fromkeys(MARKS, ()), False)])
def test_the_legend_takes_the_corner_that_the_curves_leave(truth, tmp_path, marks, is_below):
    write_report(run(truth, {"ours": record(tmp_path / "r", marks)}), tmp_path)
    drawing = ElementTree.parse(tmp_path / "froc.svg").getroot()
    (label,) = (each for each in drawing.iterfind(".//{*}text") if each.text == "ours")
    assert (float(label.get("y")) > float(drawing.get("height").removesuffix("pt")) / 2) == is_below


def test_a_detector_without_scores_is_not_quietly_said_to_find_nothing(truth, tmp_path):
    alike = {name: [(x, y, 1) for x, y, _ in own] for name, own in MARKS.items()}
    evaluation = run(truth, tables(tmp_path / "t", alike), rates=(0, 0.25, 0.5))
    assert found(evaluation.headline, (0.25, 0.5)) == [0, 2]
    said = " ".join(summarise(evaluation).split())
    assert "At 0 and 0.25 false marks per image, true findings of A tie with false ones" in said
    assert " tie " not in summarise(run(truth, record(tmp_path / "r", MARKS)))


@pytest.mark.parametrize(("other", "rates"), [(record, (0.25,)), (tables, (0.25, 1))])
def test_without_a_mean_the_sentences_compare_at_one_rate(truth, tmp_path, other, rates):
    folders = record(tmp_path / "a", MARKS), other(tmp_path / "b", MARKS | {"=c2.png": []})
    said = " ".join(summarise(run(truth, *folders, rates=rates)).split())
    assert re.search(r"rate of 0.25, B found 33.3 % \(.*A minus B was \+33.3 points \(95", said)
    assert "rates of 0.25 was" not in said


def test_agreeing_on_three_clusters_is_not_stated_as_certain_equality(truth, tmp_path):
    folder = record(tmp_path / "r", MARKS)
    assert "A minus B was +0.0 points (p = 1.000)." in " ".join(
        summarise(run(truth, folder, folder)).split()
    )


def test_one_patient_gives_figures_without_intervals(truth, tmp_path):
    truth.write_text(re.sub(r"\w+-\d", "Ann", TRUTH))
    said = " ".join(summarise(run(truth, record(tmp_path / "r", MARKS))).split())
    assert "On 8 images of 1 patient, the detector found 66.7 % of 3 clusters" in said


def test_false_marks_on_all_images(truth, tmp_path):
    figures = run(truth, record(tmp_path / "r", MARKS), false_marks="all").headline
    # Not on the unlocated image, and not the second mark on a cluster.
    assert figures.frocs[0].false_scores.tolist() == [0.99, 0.88, 0.85, 0.6]
    assert (figures.frocs[0].images, found(figures)) == (7, [0, 1, 2])


def test_an_image_that_was_not_analysed_is_no_clean_normal(truth, tmp_path, command):
    marks = MARKS | {"n3.png": None, "=c2.png": None}
    del marks["n4.png"]
    figures = run(truth, record(tmp_path / "r", marks)).headline
    assert (figures.frocs[0].images, figures.get("sensitivity").size) == (2, 3)
    assert (figures.get("image_auc").size, figures.get("exam_auc").size) == (4, 2)
    assert figures.get("marked_mm2").size == 5

    done = command("evaluate", truth, tmp_path / "r", "--out", tmp_path / "out")
    assert (done.returncode, "Not analysed: 2" in done.stdout) == (1, True)
    reasons = [row["reason"] for row in read_table(tmp_path / "out/left_out.csv", ["image"])]
    assert reasons[:3] == ["not in the results", "refused: truncated", "refused: truncated"]


@pytest.mark.parametrize("row", ["c1.png,,,unlocated", "c1.png,,,rejected,5,5,1,,,Partly"])
def test_no_mark_is_false_where_a_cluster_may_be_unlisted(truth, tmp_path, row):
    truth.write_text(TRUTH.replace(",name", ",name,reviewed") + row)
    evaluation = run(truth, record(tmp_path / "r", MARKS), false_marks="all")
    froc = evaluation.headline.frocs[0]
    assert (froc.false_scores.tolist(), froc.images) == ([0.99, 0.85, 0.6], 6)
    assert len(froc.cluster_scores) == 3
    assert "Only partly reviewed: 1" in summarise(evaluation)


def test_an_exam_is_not_normal_for_lack_of_its_abnormal_view(truth, tmp_path):
    marks = {name: own for name, own in MARKS.items() if name != "c1.png"}
    evaluation = run(truth, record(tmp_path / "r", marks))
    assert evaluation.headline.rocs["exam"][0].positive.tolist() == [True, False, True]
    assert "Left out of the ROC per exam: 1" in summarise(evaluation)


@pytest.mark.parametrize("unlisted", [None, [(9, 9, 0.99)]])
def test_an_exam_is_not_normal_if_the_truth_lacks_a_view(truth, tmp_path, unlisted):
    studies = dict.fromkeys(["n3.png", "n4.png", "n5.png"], "1.2") | {"u.png": "1.3"}
    folder = record(tmp_path / "r", MARKS | {"n5.png": unlisted}, studies=studies)
    assert run(truth, folder).headline.rocs["exam"][0].positive.tolist() == [True] * 3


def test_exams_group_images_even_without_patients(truth, tmp_path):
    truth.write_text(TRUTH.replace("patient", "exam"))
    figures = run(truth, record(tmp_path / "r", MARKS)).headline
    assert (figures.frocs[0].patients, figures.get("exam_auc").size) == (5, 4)


def test_truth_drawn_on_a_larger_copy_is_an_error_and_no_miss(truth, tmp_path):
    truth.write_text(TRUTH.replace("150,150", "150,250"))
    with pytest.raises(MicrocalcError, match=r"c1\.png has 300 x 200 pixels.*\(150, 250\)"):
        run(truth, record(tmp_path / "r", MARKS))


def test_exported_tables_give_the_records_roc_whatever_their_threshold(truth, tmp_path):
    folder = record(tmp_path / "r", MARKS)
    rows = [(n, "analysed", max((m[2] for m in own), default=0)) for n, own in MARKS.items()]
    cut = tables(tmp_path / "t", {n: [m for m in own if m[2] > 0.8] for n, own in MARKS.items()})
    write_table(cut / "images.csv", ["image", "status", "score"], rows)
    figures = run(truth, folder, cut).headline
    assert figures.get("image_auc", detector="A minus B").estimate == (0, 0, 0)


def test_training_patients_stay_out_of_the_headline(truth, tmp_path):
    evaluation = run(truth, record(tmp_path / "r", MARKS, seen=["n1.png"]))
    np.testing.assert_equal(found(evaluation.headline), [1, np.nan, 1])  # Three normals are left.
    assert evaluation.headline.get("sensitivity").size == 1
    assert found(evaluation.everything) == [1, 2, 2]
    assert "2 of the 8 images are of patients that a model learnt from" in summarise(evaluation)


def test_a_training_image_outside_the_truth_still_counts(truth, tmp_path):
    patients = {"c1.png": "x", "prior.png": "x"}
    folder = record(tmp_path / "r", MARKS | {"prior.png": []}, ["prior.png"], patients=patients)
    assert len(run(truth, folder).headline.images) == 6


def test_with_nothing_left_the_figures_are_labelled_as_flattering(truth, tmp_path):
    evaluation = run(truth, record(tmp_path / "r", MARKS, seen=["n1.png", "n2.png", "n3.png"]))
    write_report(evaluation, tmp_path / "out")
    text = (tmp_path / "out/summary.txt").read_text()
    assert text.index("NO HEADLINE") < text.index("--folds") < text.index("flattering")
    assert {row["scope"] for row in read_table(tmp_path / "out/figures.csv", ["scope"])} == {
        "flattering"
    }


def test_other_detectors_get_no_figure_beyond_their_marks(truth, tmp_path):
    figures = run(truth, tables(tmp_path / "r", MARKS)).headline
    np.testing.assert_equal(found(figures), [1, 2, np.nan])
    assert figures.get("false_marks").estimate.value == 0.5


def test_the_difference_is_paired(truth, tmp_path):
    first = record(tmp_path / "a", MARKS)
    same = run(truth, first, first).headline
    assert same.get("sensitivity", 1).estimate.high > same.get("sensitivity", 1).estimate.low
    assert same.get("sensitivity", 1, detector="A minus B").estimate == (0, 0, 0)
    evaluation = run(truth, first, record(tmp_path / "b", MARKS | {"=c2.png": []}))
    assert "+1 of 3, +33.3 points (0.0 to 100.0; p = 1.000)" in summarise(evaluation)
    worse = evaluation.headline
    assert found(worse, detector="A minus B") == [0, 1, 1]
    assert worse.get("sensitivity", 1, detector="A minus B").estimate[1:] == (0, 1)


def test_data_that_has_moved_is_still_matched(truth, tmp_path):
    moved = record(tmp_path / "a", MARKS, root=tmp_path / "old")
    deeper = tables(tmp_path / "b", {f"D:\\scans\\{name}": own for name, own in MARKS.items()})
    evaluation = run(truth, moved, deeper)
    assert evaluation.all_analysed
    assert found(evaluation.headline, (0, 0.25), detector="B") == [1, 2]


@pytest.mark.parametrize(
    ("in_truth", "in_results", "message"),
    [
        (["a/1.png", "b/1.png"], ["1.png"], "ambiguous"),
        (["1.png"], ["a/1.png", "b/1.png"], "ambiguous"),
        (["1.png"], ["1.png", "./1.png"], "ambiguous"),
        (["a/1.png"], ["b/1.png"], "none of the truth table's images"),
    ],
)
def test_doubtful_matches_are_errors(tmp_path, in_truth, in_results, message):
    write_table(tmp_path / "t.csv", ["image", "kind"], [(name, "normal") for name in in_truth])
    with pytest.raises(MicrocalcError, match=message):
        run(tmp_path / "t.csv", tables(tmp_path / "r", dict.fromkeys(in_results, ())))


def test_equal_names_in_two_folders_are_kept_apart(tmp_path):
    names = ["1.png", "a/1.png", "b/1.png"]
    write_table(tmp_path / "t.csv", ["image", "kind"], [(name, "normal") for name in names])
    images = run(
        tmp_path / "t.csv", tables(tmp_path / "r", dict.fromkeys(names, ()))
    ).headline.images
    assert [image.marked[0].name for image in images] == names


def test_another_file_of_the_same_name_is_no_match(truth, tmp_path):
    (tmp_path / "copy").mkdir()
    for name in MARKS:
        (tmp_path / name).write_text(name)
        shutil.copy(tmp_path / name, tmp_path / "copy")
    (tmp_path / "copy/n3.png").write_text("n5.png")
    evaluation = run(truth, record(tmp_path / "r", MARKS, root=tmp_path / "copy"))
    assert [case.image.name for case in evaluation.absent] == ["n3.png"]


def test_the_report(truth, tmp_path, command):
    cv2.imwrite(
        tmp_path / "c1.png", np.random.default_rng(0).integers(0, 255, (200, 200), np.uint8)
    )
    out = tmp_path / "out"
    done = command(
        "evaluate", truth, record(tmp_path / "r", MARKS), "--by", "density", "--out", out
    )
    assert (done.returncode, "2 of 3, 66.7 %" in done.stdout) == (0, True)
    outcomes = [
        (r["image"], r["outcome"], r["score"]) for r in read_table(out / "outcomes.csv", ["image"])
    ]
    assert outcomes == [
        ("c1.png", "hit", "0.95"),
        ("c1.png", "miss", ""),
        ("n1.png", "false_mark", "0.85"),
        ("=c2.png", "miss", "0.7"),
    ]
    assert all(cv2.imread(out / name).std() > 10 for name in ("curves.png", "misses.png"))
    written = b"".join(path.read_bytes() for path in out.iterdir()) + done.stdout.encode()
    assert not any(secret in written for secret in (b"Ann-1", b"Secret", b"\n=c2"))

    perfect = MARKS | {"c1.png": [(50, 50, 1), (150, 150, 1)], "=c2.png": [(50, 50, 1)]}
    write_report(run(truth, record(tmp_path / "p", perfect)), out)
    assert not (out / "misses.png").exists()


@pytest.mark.parametrize("kind", ["normal", "cluster"])
def test_truth_of_one_kind_still_gives_a_report(tmp_path, kind):
    header, *rows = TRUTH.splitlines()
    (tmp_path / "t.csv").write_text("\n".join([header, *(row for row in rows if kind in row)]))
    write_report(run(tmp_path / "t.csv", record(tmp_path / "r", MARKS)), tmp_path / "out")
    assert "There is no" in (tmp_path / "out/summary.txt").read_text()


def test_wrong_calls_name_their_cause(truth, tmp_path):
    folder = tables(tmp_path / "r", MARKS)
    with pytest.raises(MicrocalcError, match="extra columns are density, name"):
        run(truth, folder, by=("patient",))
    with (folder / "clusters.csv").open("a") as file:
        file.write("stray.png,1,2,0.5\n")
    with pytest.raises(MicrocalcError, match=r"line 10: images\.csv does not list stray"):
        run(truth, folder)
    (folder / "images.csv").unlink()
    with pytest.raises(MicrocalcError, match="not analysed"):
        run(truth, folder)


@pytest.mark.parametrize("seed", range(2))
def test_agrees_with_the_yardstick(shared, tmp_path, seed):
    random, truth = np.random.default_rng(seed), shared / "data/mias/truth.csv"
    cases, proposals = read_truth(truth), {}
    with Record.create(tmp_path / "record", Run(truth.parent, "model", min_score=0)) as results:
        for case in cases:
            near = [random.normal((c.x_px, c.y_px), 60) for c in case.clusters * 2]
            proposals[case.image] = [
                mark(*xy, round(random.random(), 2), random.normal(xy, 40, (spots, 2)).round(2))
                for places, spots in ((near, 30), (random.uniform(0, 1024, (3, 2)), 1))
                for xy in np.round(places, 2)
            ]
            findings = Findings(tuple(proposals[case.image]))
            results.add(Outcome(Input(case.image), "analysed", findings=findings))
        export(results)
    shutil.copytree(tmp_path / "record", tmp_path / "t", ignore=shutil.ignore_patterns("*.sqlite*"))
    yardstick = runpy.run_path(shared / "score.py")["found_per_rate"]
    rates, expected = zip(*yardstick(truth, tmp_path / "t")[0].items(), strict=True)

    figures = run(truth, tmp_path / "record", tmp_path / "t", rates=rates).headline
    assert found(figures, rates) == found(figures, rates, detector="B") == [*expected]
    direct = [match_proposals(proposals[c.image], c.clusters, 0.2).cluster_scores for c in cases]
    assert sorted(np.concatenate(direct)) == sorted(figures.frocs[0].cluster_scores)
    by_centre = run(truth, tmp_path / "record", rates=rates, rule=HitRule("either")).headline
    assert sum(found(by_centre, rates)) < sum(expected)


def test_too_few_cases_to_vary_give_no_interval(truth, tmp_path):
    truth.write_text(TRUTH.replace("=c2.png,Bea-2,0.2,cluster,50,50,10,fatty,\n", ""))
    figures = run(truth, record(tmp_path / "r", MARKS | {"n1.png": []})).headline
    for measure, value in ("sensitivity", 0.5), ("false_marks", 0), ("image_auc", 1):
        np.testing.assert_equal(tuple(figures.get(measure).estimate), (value, np.nan, np.nan))
