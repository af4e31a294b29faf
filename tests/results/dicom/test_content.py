"""What the three results say, read back without the code that wrote them."""

import subprocess

import cv2
import highdicom
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from results.dicom.samples import (
    FINDINGS,
    FORMS,
    PIXELS,
    cluster,
    coded,
    findings_of,
    items,
    numbers,
    pixels_of,
    read,
    source,
    write,
)

import microcalc
from microcalc.geometry import Spacing
from microcalc.records import Findings
from microcalc.results.dicom.coordinates import polygon

SUMMARY = "CAD Processing and Findings Summary"


def closed(outline):
    return np.array([*outline, outline[0]])


def test_the_cad_report_holds_each_cluster_and_its_calcifications(tmp_path):
    cad, *_ = read(write(source(tmp_path)))
    written = findings_of(cad, "Calcification Cluster")
    for found, true in zip(written, FINDINGS.clusters, strict=True):
        centres = [pixels_of(centre)[0].tolist() for centre in items(found, "Center")]
        assert centres == [[part.x_px, part.y_px] for part in (true, *true.calcifications)]
        assert (pixels_of(*items(found, "Outline")) == closed(true.outline)).all()
    assert numbers(cad, "Certainty of Finding") == [95, 85]
    assert numbers(cad, "Number of calcifications") == [3, 3]
    assert coded(cad, "Calcification Distribution")[1] == "Linear calcification distribution"


def test_marks_point_at_the_image_in_the_library(tmp_path):
    cad, *_ = read(write(source(tmp_path), spacing=Spacing(y_mm=0.1, x_mm=0.05)))
    links = [e.value for e in cad.iterall() if e.keyword == "ReferencedContentItemIdentifier"]
    assert len(links) == 2 * (2 + 3) + 1
    for _, library, entry in links:
        image = cad.ContentSequence[library - 1].ContentSequence[entry - 1]
        assert image.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == "1.2.3.4.5"
    assert coded(cad, "Image Laterality") + coded(cad, "Image View") == [
        "Left breast",
        "cranio-caudal",
    ]
    assert numbers(cad, "Horizontal Pixel Spacing") == [0.05]
    assert numbers(cad, "Vertical Pixel Spacing") == [0.1]


def test_highdicom_reads_the_measurement_report(tmp_path):
    report = highdicom.sr.srread(write(source(tmp_path))[1]).content
    groups = report.get_planar_roi_measurement_groups()
    assert [group.tracking_identifier for group in groups] == ["Cluster 1", "Cluster 2"]
    assert len({group.tracking_uid for group in groups}) == 2
    for group, true in zip(groups, FINDINGS.clusters, strict=True):
        assert (group.roi.value - 0.5 == closed(true.outline)).all()
        assert group.finding_sites[0].laterality.meaning == "Left"
        values = [measurement.value for measurement in group.get_measurements()]
        assert values == pytest.approx([100 * true.score, 3, true.size_mm])


def test_no_findings_is_told_from_failure(tmp_path):
    path = source(tmp_path)
    cad, report, state = read(write(path, Findings(FINDINGS.proposals, min_score=0.99)))
    assert coded(cad, SUMMARY) == ["All algorithms succeeded; without findings"]
    assert coded(report, SUMMARY) == coded(cad, SUMMARY)
    assert coded(cad, "Summary of Detections") == ["Succeeded"]
    assert "GraphicObjectSequence" not in state.GraphicAnnotationSequence[0]

    (failed,) = read(write(path, None, spacing=None))
    assert coded(failed, SUMMARY) == ["No algorithms succeeded; without findings"]
    assert coded(failed, "Summary of Detections") == ["Failed"]
    assert "NOT analysed" in next(items(failed, "Impression Description")).TextValue


def test_results_name_their_maker_and_their_purpose(tmp_path):
    results = read(write(source(tmp_path), model_name="modèle 模型"))
    for result in results:
        assert result.SoftwareVersions == microcalc.__version__
        assert result.ContentQualification == "RESEARCH"
        assert "research, not diagnosis" in result.SeriesDescription
    for report in results[:2]:
        assert next(items(report, "Algorithm Name")).TextValue == "microcalc"
        assert next(items(report, "Algorithm Version")).TextValue == microcalc.__version__
        assert "0123abcd" in str(
            [found.TextValue for found in items(report, "Algorithm Parameters")]
        )
        texts = [element.value for element in report.iterall() if element.keyword == "TextValue"]
        assert "not a probability of cancer" in "".join(texts)
        assert not list(items(report, "Probability of cancer"))


def test_a_thousand_calcifications_are_all_written(tmp_path):
    cad, *_ = read(write(source(tmp_path), Findings((cluster(50, 50, spots=1000),))))
    assert len(findings_of(cad, "Individual Calcification")) == 1000


def test_outlines_are_drawn_with_their_labels_outside_them(tmp_path):
    (annotation,) = read(write(source(tmp_path)))[2].GraphicAnnotationSequence
    caption, *labels = annotation.TextObjectSequence
    assert "research" in caption.UnformattedTextValue
    assert [label.UnformattedTextValue for label in labels] == ["1: 0.95", "2: 0.85"]
    lines = annotation.GraphicObjectSequence
    for line, label, true in zip(lines, labels, FINDINGS.clusters, strict=True):
        assert (pixels_of(line) == closed(true.outline)).all()
        left, top = label.BoundingBoxTopLeftHandCorner
        right, bottom = label.BoundingBoxBottomRightHandCorner
        assert 0 <= left < right <= PIXELS.shape[1] and 0 <= top < bottom <= PIXELS.shape[0]
        assert bottom <= min(line.GraphicData[1::2]) or top >= max(line.GraphicData[1::2])


# DCMTK renders only grey presentation states, and only those that name a patient.
@pytest.mark.parametrize("form", [form for form in FORMS if form not in ("colour", "anonymised")])
def test_dcmtk_shows_the_tissue_under_the_presentation_state(form, tmp_path, program):
    path = source(tmp_path, **FORMS[form])
    picture = tmp_path / "shown.pgm"
    subprocess.run([program("dcmp2pgm"), "-p", write(path)[2], path, picture], check=True)
    shown = cv2.imread(str(picture), cv2.IMREAD_UNCHANGED)
    assert np.abs(shown - PIXELS * (255 / 4095)).max() < 2


corners = st.lists(st.tuples(*[st.integers(-30, 70)] * 2), min_size=3, max_size=8)


@given(corners)
def test_an_outline_is_cut_at_the_edge_and_otherwise_keeps_its_area(points):
    hull = cv2.convexHull(np.float32(points))[:, 0]
    cut = polygon(hull.tolist(), (40, 30))
    assert (cut >= 0).all() and (cut <= (30, 40)).all() and (cut[0] == cut[-1]).all()
    for centre in np.mgrid[:30:3, :40:3].reshape(2, -1).T.astype(float):
        depth = cv2.pointPolygonTest(hull, centre, True)
        if abs(depth) > 1e-3:
            assert cv2.pointPolygonTest(np.float32(cut), centre + 0.5, False) == np.sign(depth)
