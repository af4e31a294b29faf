"""Exams and breasts from a table's columns, as from DICOM headers."""

import subprocess
from pathlib import Path

import cv2
import pandas as pd
import pydicom
import pytest

from microcalc import MicrocalcError, detect_all, load_results
from microcalc.datasets import gather, read_truth
from microcalc.evaluation import Protocol, evaluate
from microcalc.records import Calcification, Cluster, Facts, Findings, Other
from microcalc.results import Input, Outcome, Record, Run
from microcalc.review import worklist
from microcalc.simulation import phantom

VIEWS = [("L", "CC"), ("L", "MLO"), ("R", "CC"), ("R", "MLO")]


@pytest.fixture(scope="module")
def pixels(crops):
    """A cluster in each left view, and none in the right ones."""
    tissue = phantom(spacing_mm=0.2, clusters=0)[0].pixels
    return [*crops[:2], tissue[300:428, 100:228].copy(), tissue[450:578, 100:228].copy()]


@pytest.fixture
def pictures(tmp_path, pixels):
    for number, each in enumerate(pixels):
        cv2.imwrite(tmp_path / f"{number}.png", each)
    return [f"{number}.png" for number in range(4)]


@pytest.fixture
def scans(tmp_path, pixels, dicom):
    return [
        dicom(
            tmp_path / f"scans/{n}.dcm",
            PixelData=pixels[n].tobytes(),
            ImageLaterality=side,
            ViewPosition=view,
        )
        for n, (side, view) in enumerate(VIEWS)
    ]


def answers(folder):
    results = load_results(folder)
    return [
        frame.replace({"best_image": r"\.(png|dcm)$"}, "", regex=True).to_csv()
        for frame in (results.exams, results.breasts)
    ]


def table(folder, header, row, images=range(4)):
    """The four views of one woman. `row` is filled in with each one's number, side and view."""
    words = {"L": "Left", "R": "right"}
    rows = [
        row.format(n=n, side=VIEWS[n][0], word=words[VIEWS[n][0]], view=VIEWS[n][1]) for n in images
    ]
    (folder / "list.csv").write_text("\r\n".join([header, *rows]), "utf-8")
    return folder / "list.csv"


TABLES = {
    "ours": ("image,patient,exam,side,view", "{n}.png,Ann Secret,Visit Secret,{side},{view}"),
    "no exam": ("image,patient,side,view", "{n}.png,ann,{word},{view}"),
    "labels": ("image,patient,exam,view", "{n}.png,ann,NA,{side}-{view}"),
    "RSNA": (
        "site_id,patient_id,image_id,laterality,view,age,cancer,implant,machine_id,image",
        "2,10006,46282261{n},{side},{view},61.0,0,0,29,{n}.png",
    ),
    "VinDr": (
        "study_id,series_id,image_id,laterality,view_position,height,breast_birads,image",
        "48575a27b7c992427041a82fa750d3fa,26de49,4e3a57{n},{side},{view},128,BI-RADS 4,{n}.png",
    ),
    "RSNA from a spreadsheet": (
        "\ufeffsep=;\r\nCohort;;;;\r\nPatient ID;Laterality ;View;Age;Image",
        '10006;{word} ;"{view}";61,0;.\\{n}.png\r\n;;;;',
    ),
}


def test_pictures_with_a_table_give_the_rows_of_dicom_files(tmp_path, scans, pictures):
    detect_all(scans, tmp_path / "dicom")
    left, right = load_results(tmp_path / "dicom").breasts.itertuples()
    assert (left.side, left.status, left.marked_views) == ("L", "flagged", "CC | MLO")
    assert (right.side, right.views, right.calcifications) == ("R", 2, 0)
    for name, layout in TABLES.items():
        detect_all(table(tmp_path, *layout), tmp_path / name, spacing_mm=0.2, workers=1)
        assert answers(tmp_path / name) == answers(tmp_path / "dicom"), name
    for file in (tmp_path / "ours").iterdir():
        assert b"Secret" not in file.read_bytes()


def test_a_table_overrides_headers_with_no_new_analysis(tmp_path, scans):
    out = tmp_path / "out"
    detect_all(scans, out, dicom_objects="study")
    (report,) = (out / "dicom").iterdir()
    before = report.read_bytes()
    said = {"exam": [1, 1, 2, 2], "side": ["R", "R", "", ""], "cancer": [1, 1, 0, 0]}
    assert detect_all(pd.DataFrame({"image": scans, **said}), out, keep="cancer").reused == 4
    assert report.read_bytes() == before  # It is on the DICOM study, whatever the exams.
    scans[0].touch()
    detect_all(scans, out, keep="cancer")  # What the table said holds without it.
    breasts = load_results(out).breasts
    assert breasts[["patient", "side", "views", "cancer"]].to_numpy().tolist() == [
        ["P00001", "R", 2, "1"],
        ["P00001", "R", 2, "0"],
    ]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("image,patient_id,laterality,view", "{0},7,{{side}},{{view}}"),
        ("image,study_id,laterality,view", "{0},7,{{side}},{{view}}"),
    ],
)
@pytest.mark.parametrize("name", ["scans/{n}.dcm", "{n}.png"])
def test_a_missing_file_leaves_its_own_exam_and_breast_incomplete(
    tmp_path, scans, pictures, header, row, name
):
    (tmp_path / name.format(n=0)).unlink()
    listed = table(tmp_path, header, row.format(name), images=[0, 2, 3])
    summary = detect_all(listed, tmp_path / "out", spacing_mm=0.2, min_score=1, workers=1)
    assert summary.exams == {"incomplete": 1}
    breasts = load_results(tmp_path / "out").breasts
    assert breasts.status.tolist() == ["incomplete", "clear"]


def recorded(folder, inputs, findings=None):
    """The tables of a run that had these inputs, with made-up findings."""
    with Record.create(folder, Run(Path(inputs[0].path).parent, "made up")) as record:
        for source in inputs:
            own = (findings or {}).get(source.path.name, Findings((), shape=(9, 9)))
            record.add(Outcome(source, "analysed", "", own, Facts(shape=(9, 9))))
        record.settle()
    return load_results(folder)


def test_which_images_are_one_exam(tmp_path):
    said = [
        {"patient": "ann", "exam": "1"},
        {"patient": "bea", "exam": "1"},
        {"patient": "ann", "exam": "2"},
        {"exam": "1"},
        {"exam": "1"},
        {"patient": "cat", "side": "L"},
        {"patient": "cat"},
        {"patient": "dee"},
        {"side": "L"},
    ]
    inputs = [Input(tmp_path / f"{n}.png", **cells) for n, cells in enumerate(said)]
    images = recorded(tmp_path / "out", inputs).images.fillna({"patient": "-", "exam": "-"})
    assert "".join(images.patient.str[-1]) == "12133445-"
    assert "".join(images.exam.str[-1]) == "1234455--"


def test_patients_whom_a_table_tells_apart_share_no_exam(tmp_path, scans):
    listed = pd.DataFrame({"image": scans, "patient": ["ann", "ann", "bea", "bea"]})
    detect_all(listed, tmp_path / "out", keep="patient", workers=1)
    exams = load_results(tmp_path / "out").exams
    assert exams[["input_patient", "views", "marked_views"]].fillna("").to_numpy().tolist() == [
        ["ann", 2, "L CC | L MLO"],
        ["bea", 2, ""],
    ]


@pytest.mark.parametrize("analysed_again", [False, True])
def test_a_corrected_view_loses_its_old_modifier(tmp_path, pictures, analysed_again):
    for view, marked in ("CCID", "CC implant displaced"), ("", "CC implant displaced"), ("CC",) * 2:
        if analysed_again:
            (tmp_path / "0.png").touch()
        listed = table(tmp_path, "image,patient,side,view", f"0.png,7,L,{view}", images=[0])
        detect_all(listed, tmp_path / "out", spacing_mm=0.2, workers=1)
        assert load_results(tmp_path / "out").breasts.marked_views.tolist() == [marked]


def test_a_specimen_in_a_table_is_no_view(tmp_path):
    inputs = [Input(tmp_path / view, patient="ann", view=view) for view in ("CC", "SPECIMEN")]
    assert recorded(tmp_path / "out", inputs).exams.views.tolist() == [1]


def test_the_review_page_hangs_by_the_table(tmp_path):
    listed = table(tmp_path, *TABLES["VinDr"])
    recorded(tmp_path / "out", [*gather([listed])[1].values()])
    with Record.open(tmp_path / "out") as record:
        rows = worklist.rows(record.entries(), {}, ())
    assert [(row["exam"], row["side"], row["view"]) for row in rows] == [
        ("X00001", *position) for position in VIEWS
    ]


def test_totals_take_each_breast_once(tmp_path):
    def findings(counts, artery_mm):
        speck = Calcification(1, 1, 0.9, 0.3, 9, area_mm2=0.25)
        clusters = (Cluster(1, 1, 0.9, 5, "grouped", (), (speck,) * n, 4.0) for n in counts)
        artery = Other("artery", 1, 1, 9, (), artery_mm, artery_mm / 10)
        return Findings(tuple(clusters), others=(artery,), shape=(9, 9))

    inputs = [
        Input(tmp_path / f"{n}", patient="ann", side=side, view=view)
        for n, (side, view) in enumerate(VIEWS)
    ]
    found = {"0": findings([5, 6], 10), "1": findings([12], 30), "2": findings([4], 20)}
    results = recorded(tmp_path / "out", inputs, found)
    totals = ["clusters", "calcifications", "calcified_mm2", "artery_length_mm", "artery_area_mm2"]
    assert results.breasts[totals].to_numpy().tolist() == [[2, 12, 3, 30, 3], [1, 4, 1, 20, 2]]
    assert results.exams[totals].to_numpy().tolist() == [[3, 16, 4, 50, 5]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.png,1,L,CC\nb.png,1,up,CC", "line 3: laterality must be L, R, left, right"),
        ("a.png,1,L,CC\na.png,1,R,CC", "line 3: side differs from line 2"),
        ("a.png,1,L,seen by Dr Ann", "line 2: view must be a view such as CC"),
        ("a.png,1,L,RCC", "line 2: the side is L, but the view is RCC"),
        ("a.png,1.23457E+11,L,CC", "line 2: patient_id is a number that a spreadsheet has rounded"),
    ],
)
def test_a_wrong_cell_is_refused_by_its_line(tmp_path, rows, cause):
    (tmp_path / "list.csv").write_text(f"image,patient_id,laterality,view\n{rows}\n")
    with pytest.raises(MicrocalcError, match=cause):
        gather([tmp_path / "list.csv"])


def test_one_value_may_be_spelt_in_several_ways(tmp_path):
    rows = "a.png,7,L,cc\na.png,7.0,left,\uff23\uff23\na.png,NA,,Left craniocaudal\nb.png,7,R,AT"
    (tmp_path / "list.csv").write_text(f"image,patient,side,view\n{rows}\n", "utf-8")
    said = [(i.patient, i.side, i.view) for i in gather([tmp_path / "list.csv"])[1].values()]
    assert said == [("7", "L", "CC"), ("7", "R", "AT")]


def test_the_summary_accounts_for_images_outside_exams(tmp_path, dicom, pictures):
    scout = dicom(tmp_path / "a.dcm", ImageType=["ORIGINAL", "PRIMARY", "STEREO_SCOUT"])
    volume = dicom(tmp_path / "b.dcm", "1.2.3", NumberOfFrames=4)
    coarse = dicom(tmp_path / "c.dcm", "1.2.4", ImagerPixelSpacing=[0.9, 0.9])
    listed = table(tmp_path, "image,side", "{n}.png,{side}", images=[0])
    summary = detect_all([scout, volume, coarse, listed], tmp_path / "out", spacing_mm=0.2)
    assert "0 flagged, 0 marked, 0 clear, 1 incomplete" in str(summary)
    assert "in no exam: 2 images (1 with a mark), as their studies have no" in str(summary)
    assert "in no exam: 1 image (1 with a mark), as no header names one" in str(summary)


def test_the_summary_warns_of_a_lost_view_that_no_exam_counts(tmp_path, dicom):
    for study in "1.2.3", "1.2.4":
        whole = dicom(tmp_path / f"scans/{study}.dcm", study).read_bytes()
    (tmp_path / "scans/cut.dcm").write_bytes(whole[:200])
    summary = detect_all(tmp_path / "scans", tmp_path / "out", min_score=1, workers=1)
    assert "the exam of 1 unread file is unknown, so a clear exam may lack" in str(summary)
    assert "in no exam" not in str(summary)


def test_evaluate_takes_exams_and_sides_from_the_same_columns(tmp_path, pictures):
    truth = tmp_path / "truth.csv"
    truth.write_text(
        "image,patient_id,study_id,laterality,kind,x_px,y_px,radius_px\n"
        "0.png,1,a,L,cluster,64,64,20\n1.png,1,a,left,cluster,64,64,20\n"
        "2.png,1,b,R,normal,,,\n3.png,2,a,Right,normal,,,\n"
    )
    assert [case.patient for case in read_truth(truth)] == [*"1112"]
    detect_all([tmp_path / name for name in pictures], tmp_path / "out", spacing_mm=0.2)
    figures = evaluate(truth, tmp_path / "out", protocol=Protocol(by=("side",), resamples=0))
    assert figures.headline.get("exam_auc").size == 3
    assert figures.headline.get("sensitivity", group="side: L").size == 2


def test_a_study_that_arrives_view_by_view_names_the_reports_that_it_replaces(
    tmp_path, scans, program
):
    def sent(inputs, **options):
        detect_all(inputs, tmp_path / "out", dicom_objects="study", workers=1, **options)
        (path,) = (tmp_path / "out/dicom").iterdir()
        return pydicom.dcmread(path.rename(tmp_path / "sent.dcm"))

    reports = [*map(sent, scans[::-1]), sent(scans, min_score=1)]
    assert [report.InstanceNumber for report in reports] == [1, 2, 3, 4, 5]
    assert "PredecessorDocumentsSequence" not in reports[0]
    for number, report in enumerate(reports[1:], 1):
        (series,) = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
        named = [each.ReferencedSOPInstanceUID for each in series.ReferencedSOPSequence]
        assert named == [earlier.SOPInstanceUID for earlier in reports[:number]]
    assert sent(scans, min_score=1).SOPInstanceUID == reports[-1].SOPInstanceUID
    check = subprocess.run([program("dciodvfy"), tmp_path / "sent.dcm"], capture_output=True)
    assert b"MammographyCADSR" in check.stderr
    assert b"Error" not in check.stderr
