"""The objects that are written only when asked for, and the library of the CAD SR."""

from dataclasses import replace

import highdicom
import numpy as np
import pytest
from pydicom import dcmread
from results.dicom.samples import (
    ARTERY,
    DATED,
    EVERY,
    FINDINGS,
    FORMS,
    ONCE_LOSSY,
    PIXELS,
    coded,
    findings_of,
    items,
    read,
    source,
    study,
    write,
)

import microcalc
from microcalc import Findings, MicrocalcError, drawing
from microcalc.results.dicom import View
from microcalc.results.overlay import draw_overlay

SUMMARY = "CAD Processing and Findings Summary"
CLEAR = Findings((), shape=PIXELS.shape)


@pytest.mark.parametrize("findings", [FINDINGS, CLEAR, replace(FINDINGS, others=(ARTERY,))])
@pytest.mark.parametrize("form", ["plain", "secondary capture", "Japanese", "synthetic"])
def test_highdicom_reads_the_segmentation_back_pixel_for_pixel(findings, form, tmp_path):
    path = source(tmp_path, **FORMS[form])
    written = highdicom.seg.segread(*write(path, findings, objects=["segmentation"]))
    (masks,) = written.get_pixels_by_source_instance(["1.2.3.4.5"])
    expected = [findings.mask() > 0] + [findings.artery_mask()] * len(findings.others)
    np.testing.assert_array_equal(masks, np.dstack(expected))
    frames = dcmread(*tmp_path.glob("out/*")).pixel_array
    np.testing.assert_array_equal(frames.reshape(-1, *PIXELS.shape), expected)
    assert written.PatientName == dcmread(path).PatientName


@pytest.mark.parametrize("form", FORMS)
def test_the_segmentation_repeats_the_images_class_frame_of_reference_and_loss(form, tmp_path):
    path = source(tmp_path, **FORMS[form])
    image, (written,) = dcmread(path), read(write(path, objects=["segmentation"]))
    for keyword in "FrameOfReferenceUID", *ONCE_LOSSY:
        assert written.get(keyword, "00") == image.get(keyword, "00")
    classes = {each.value for each in written.iterall() if each.keyword == "ReferencedSOPClassUID"}
    assert classes == {image.SOPClassUID}


def test_findings_without_outlines_get_all_but_the_segmentation(tmp_path):
    with pytest.raises(MicrocalcError, match=r"no segmentation: .*no outlines"):
        write(source(tmp_path), Findings(()), objects=["segmentation", "cad"])
    assert [path.name[-7:] for path in tmp_path.glob("out/*")] == ["cad.dcm"]


def test_the_capture_shows_the_marks_and_is_not_taken_for_a_mammogram(tmp_path):
    path = source(tmp_path, **FORMS["MONOCHROME1"])
    (capture,) = write(path, objects=["capture"])
    shown = dcmread(capture).pixel_array
    assert (shown == drawing.CLUSTER).all(axis=2).any()
    below_title = np.s_[80:, :, ::-1]
    np.testing.assert_array_equal(
        shown[80:], draw_overlay(microcalc.read(path), FINDINGS)[below_title]
    )
    with pytest.raises(microcalc.Refusal, match="not a mammogram"):
        microcalc.read(capture, spacing_mm=0.1)


def test_every_object_is_the_same_in_another_run_and_goes_with_a_failure(tmp_path):
    path = source(tmp_path)
    first, second = (read(write(path, folder=tmp_path / name, objects=EVERY)) for name in "ab")
    assert [each.SOPInstanceUID for each in first] == [each.SOPInstanceUID for each in second]
    assert len({each.SeriesInstanceUID for each in first}) == len(EVERY)
    failure = write(path, None, tmp_path / "a", objects=["capture"])
    assert list((tmp_path / "a").iterdir()) == failure


@pytest.mark.parametrize("objects", ["cad", ["seg"]])
def test_unknown_objects_are_refused_with_the_choices(objects, tmp_path):
    with pytest.raises(MicrocalcError, match="segmentation, capture"):
        write(source(tmp_path), objects=objects)


@pytest.mark.filterwarnings("ignore:Invalid value for VR DA")
def test_the_library_has_the_view_modifier_and_the_dates_that_are_valid(tmp_path):
    cad, *_ = read(write(source(tmp_path, **DATED)))
    assert coded(*items(cad, "Image View"), "Image View Modifier") == ["Implant Displaced"]
    assert [next(items(cad, f"{of} Date")).Date for of in ("Study", "Content")] == [
        "20240229",
        "20240301",
    ]
    assert [next(items(cad, f"{of} Time")).Time for of in ("Study", "Content")] == [
        "081500",
        "081730.250000",
    ]
    cad, *_ = read(write(source(tmp_path, ContentDate="00000000", ContentTime="000000")))
    assert [len(list(items(cad, f"Content {what}"))) for what in ("Date", "Time")] == [0, 1]


def views_linked(report, parent):
    """The side and view of each image that the items below `parent` point at."""
    links = {
        tuple(e.value) for e in parent.iterall() if e.keyword == "ReferencedContentItemIdentifier"
    }
    entries = [
        report.ContentSequence[at - 1].ContentSequence[entry - 1] for _, at, entry in sorted(links)
    ]
    return [(*coded(each, "Image Laterality"), *coded(each, "Image View")) for each in entries]


def test_the_study_report_puts_marks_on_their_views_and_names_each_failure(tmp_path):
    report = dcmread(study(tmp_path, CLEAR, None, FINDINGS))
    for found in findings_of(report, "Calcification Cluster"):
        assert views_linked(report, found) == [("Left breast", "medio-lateral oblique")]
    assert len(views_linked(report, *items(report, "Successful Detections"))) == 2
    assert views_linked(report, *items(report, "Failed Detections")) == [
        ("Right breast", "cranio-caudal")
    ]
    assert coded(report, "Summary of Detections") == ["Partially Succeeded"]
    assert coded(report, SUMMARY) == ["Not all algorithms succeeded; with findings"]
    remark = next(items(report, "Impression Description")).TextValue
    assert "NOT analysed, and may hold clusters: R CC implant displaced (image 2)." in remark


@pytest.mark.parametrize(
    ("attributes", "verdict"),
    [
        ({"Modality": "US"}, "All"),
        ({"SOPInstanceUID": "1.2.3.0.1"}, "All"),
        ({"SeriesInstanceUID": None}, "Not all"),
    ],
    ids=["no mammogram", "a damaged copy", "nameless"],
)
def test_a_study_is_clear_only_if_all_its_views_are(attributes, verdict, tmp_path):
    more = [View(source(tmp_path, **attributes), None, None)]
    report = dcmread(study(tmp_path, CLEAR, CLEAR, more=more))
    assert coded(report, SUMMARY) == [f"{verdict} algorithms succeeded; without findings"]


def test_two_studies_do_not_share_a_report(tmp_path):
    with pytest.raises(MicrocalcError, match="several studies"):
        study(tmp_path, CLEAR, more=[View(source(tmp_path, StudyInstanceUID="1.9"), CLEAR, None)])
