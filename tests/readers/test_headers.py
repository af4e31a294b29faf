"""The pixel size, and what kind of image it is."""

import pytest
import tifffile
from pydicom import uid
from readers.files import PATIENT, dataset, dicom, item, tissue

from microcalc import Refusal, read
from microcalc.readers import read_header
from microcalc.records import Acquisition

FACTOR = "EstimatedRadiographicMagnificationFactor"
CALIBRATED = {"PixelSpacingCalibrationType": "GEOMETRY"}
DISTANCES = {"DistanceSourceToDetector": 650, "DistanceSourceToPatient": 325}
SCANNED = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "ImagerPixelSpacing": None}


@pytest.mark.parametrize(
    ("attributes", "spacing_mm", "source"),
    [
        ({}, 0.1, "ImagerPixelSpacing"),
        ({FACTOR: 1.25}, 0.08, "ImagerPixelSpacing"),
        ({FACTOR: ""}, 0.1, "ImagerPixelSpacing"),
        ({FACTOR: 0.9999}, 0.1, "ImagerPixelSpacing"),
        (DISTANCES, 0.05, "ImagerPixelSpacing"),
        ({**DISTANCES, FACTOR: 0, "PixelSpacing": [0.1, 0.1]}, 0.05, "ImagerPixelSpacing"),
        ({**DISTANCES, FACTOR: 1.25}, 0.08, "ImagerPixelSpacing"),
        ({**DISTANCES, "PixelSpacing": [0.09, 0.09]}, 0.09, "PixelSpacing"),
        ({**DISTANCES, "DistanceSourceToPatient": 0}, 0.1, "ImagerPixelSpacing"),
        ({**DISTANCES, "DistanceSourceToPatient": 650.1}, 0.1, "ImagerPixelSpacing"),
        ({"DistanceSourceToPatient": 325}, 0.1, "ImagerPixelSpacing"),
        ({FACTOR: 1.25, "PixelSpacing": [0.1, 0.1]}, 0.08, "ImagerPixelSpacing"),
        ({FACTOR: 1.25, "PixelSpacing": [0.09, 0.09]}, 0.09, "PixelSpacing"),
        ({FACTOR: 1.25, "PixelSpacing": [0.1, 0.1], **CALIBRATED}, 0.1, "PixelSpacing"),
        ({"PixelSpacing": [0.09, 0.09], "ImagerPixelSpacing": None}, 0.09, "PixelSpacing"),
        ({"ImagerPixelSpacing": [0.1, 0.15]}, (0.1, 0.15), "ImagerPixelSpacing"),
        ({**SCANNED, "NominalScannedPixelSpacing": [0.1, 0.1]}, 0.1, "NominalScannedPixelSpacing"),
        ({"ImagerPixelSpacing": [0, 0]}, 0.2, "option"),
        (SCANNED, 0.2, "option"),
    ],
)
def test_the_pixel_size_is_chosen_by_the_standard(attributes, spacing_mm, source):
    image = read(dataset(tissue(shape=(170, 170)), **attributes), spacing_mm=0.2)
    assert image.spacing_mm == pytest.approx(spacing_mm)
    assert image.acquisition.spacing_source == source


@pytest.mark.parametrize(
    "attributes",
    [
        {**DISTANCES, "DistanceSourceToPatient": 900},
        {FACTOR: 0.98},
        {FACTOR: 0.1, "PixelSpacing": [1, 1]},
        {"ImagerPixelSpacing": [200, 200]},
    ],
)
def test_an_impossible_pixel_size_is_refused_until_a_table_overrides_it(attributes):
    with pytest.raises(Refusal, match="table's spacing_mm"):
        read(dataset(**attributes), spacing_mm=0.1)
    image = read(dataset(**attributes), spacing_mm=0.1, override_spacing_mm=0.15)
    assert (image.spacing_mm, image.acquisition.spacing_source) == (0.15, "table")


def test_a_garbled_pixel_size_is_not_passed_over(tmp_path):
    path = dicom(tmp_path / "a", **{FACTOR: "1.75"})
    path.write_bytes(path.read_bytes().replace(b"1.75", b"1,75"))
    with pytest.raises(Refusal, match=f"{FACTOR} is not a number"):
        read(path)


def test_dpi_is_not_a_pixel_size(tmp_path):
    tifffile.imwrite(tmp_path / "a", tissue(), resolution=(254, 254))
    with pytest.raises(Refusal, match="no pixel size; pass --spacing-mm"):
        read(tmp_path / "a")


def test_the_acquisition_is_described_and_hides_the_patient():
    about = read(dataset()).acquisition
    assert about == Acquisition(
        *("digital", False, "L", "CC", "Acme", "ImagerPixelSpacing"),
        patient_id=PATIENT,
        study_uid="1.2.3",
    )
    assert PATIENT not in repr(about)


def view(code):
    return {"ViewCodeSequence": [item(CodeValue=code)], "ViewPosition": None}


@pytest.mark.parametrize(
    ("attributes", "kind"),
    [
        ({"SeriesDescription": "STEREOTACTIC BIOPSY WITH SPECIMEN"}, "digital"),
        ({"ImageType": ["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "GENERATED_2D"]}, "synthetic"),
        ({"SeriesDescription": "L CC C-View"}, "synthetic"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "STEREO_MINUS"]}, "stereotactic"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "POSTFIRE_PLUS"]}, "stereotactic"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "TOMO_SCOUT"]}, "stereotactic"),
        ({"ImageType": ["DERIVED", "PRIMARY", "TOMO_SCOUT", "GENERATED_2D"]}, "stereotactic"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "POST_CONTRAST", "", "LOW_ENERGY"]}, "digital"),
        (view("G-8310"), "specimen"),
        (
            {**SCANNED, "ConversionType": "DF", "Modality": "RG", "BodyPartExamined": "BREAST"},
            "film",
        ),
        ({"SOPClassUID": uid.ComputedRadiographyImageStorage, "Modality": "CR"}, "digital"),
        ({**SCANNED, "Modality": "OT"}, "unknown"),
    ],
)
def test_the_kind_of_image(attributes, kind):
    assert read(dataset(**attributes), 0.1).acquisition.kind == kind


def test_every_coded_view_of_the_standard_has_a_name():
    from pydicom.sr.codedict import codes

    concepts = codes.cid4014.concepts.values()
    names = {
        code.meaning: read_header(dataset(**view(code.value))).acquisition.view for code in concepts
    }
    assert len(set(names.values()) - {""}) == len(concepts)
    assert (names["medio-lateral oblique"], names["cranio-caudal"]) == ("MLO", "CC")


def modified(*modifiers):
    coded = [item(CodeValue=code) for code in modifiers]
    return {"ViewCodeSequence": [item(CodeValue="R-10242", ViewModifierCodeSequence=coded)]}


def test_every_modifier_of_the_standard_is_named_under_its_old_and_new_code():
    from pydicom.sr.codedict import codes
    from pydicom.sr.coding import snomed_mapping

    for code in codes.cid4015.concepts.values():
        for value in (code.value, snomed_mapping["SCT"][code.value]):
            about = read_header(dataset(**modified(value))).acquisition
            assert (about.view, about.view_modifier) == ("CC", code.meaning.lower())


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (modified(), ("CC", "")),
        (modified("399055006", "R-102D6"), ("CC", "magnification, spot compression")),
        (modified("ACME-7"), ("CC", "other")),
        ({**modified("R-102D5"), "ProtocolName": "L CCID"}, ("CC", "implant displaced")),
        ({"ViewPosition": "MLOID"}, ("MLO", "implant displaced")),
        ({"SeriesDescription": "L CC ID C-View"}, ("CC", "implant displaced")),
        ({"ProtocolName": "LMCCRL"}, ("CC", "magnification, rolled lateral")),
        ({"ViewPosition": "ML", "ProtocolName": "LML"}, ("ML", "")),
        ({"SeriesDescription": "L CC AT REST, SPOT AND MAG TO FOLLOW"}, ("CC", "")),
        (view("R-102D2"), ("", "cleavage")),
        ({"PaddleDescription": "10CM SPOT MAG"}, ("CC", "magnification, spot compression")),
        ({"PaddleDescription": "7.5cm Spt"}, ("CC", "spot compression")),
        ({"PaddleDescription": "24X29 FAST IMAGING"}, ("CC", "")),
        ({"ViewPosition": "MLO SPOT"}, ("MLO", "spot compression")),
        ({"ProtocolName": "L MAG CC"}, ("CC", "magnification")),
    ],
)
def test_view_modifiers(attributes, expected, tmp_path):
    about = read(dicom(tmp_path / "a", **attributes)).acquisition
    assert (about.view, about.view_modifier) == expected


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"ViewPosition": "RIGHT MLO"}, ("R", "MLO")),
        ({"ViewPosition": "CC LEFT"}, ("L", "CC")),
        ({"ViewPosition": "L_XCCL"}, ("L", "XCCL")),
        ({"ViewPosition": "LMLO"}, ("L", "MLO")),
        ({"ViewPosition": "LMO"}, ("", "LMO")),
        ({"ViewPosition": "LM"}, ("", "LM")),
        ({"ViewPosition": "RCC", "Laterality": "L"}, ("L", "CC")),
        ({"AcquisitionDeviceProcessingDescription": "R MAMMOGRAPHY,MLO"}, ("R", "MLO")),
        ({"SeriesDescription": "Left mediolateral oblique"}, ("L", "MLO")),
        ({"SeriesDescription": "L CC, L MLO"}, ("", "")),
        ({"SeriesDescription": "5 ML CONTRAST"}, ("", "")),
    ],
)
def test_sides_and_views_in_words(attributes, expected):
    about = read(
        dataset(**{"ImageLaterality": None, "ViewPosition": None} | attributes)
    ).acquisition
    assert (about.side, about.view) == expected


def test_hologics_private_tomosynthesis_is_no_view(tmp_path):
    for attributes, kind in (SCANNED, "other"), ({}, "digital"):
        made = dataset(**attributes)
        made.private_block(0x7E01, "HOLOGIC, Inc.", create=True).add_new(1, "LO", "GITTv1.0")
        made.save_as(tmp_path / "a", enforce_file_format=True)
        for header in read_header(made, 0.1), read_header(tmp_path / "a", 0.1):
            assert header.acquisition.kind == kind
            assert ("tomosynthesis" in (header.refusal or "")) == (kind == "other")


def test_a_synthetic_view_stored_as_one_frame_of_tomosynthesis():
    groups = item(
        PixelMeasuresSequence=[item(PixelSpacing=[0.09, 0.09])],
        FrameAnatomySequence=[item(FrameLaterality="R")],
    )
    made = dataset(
        SOPClassUID=uid.BreastTomosynthesisImageStorage,
        ImageType=["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "GENERATED_2D"],
        NumberOfFrames=1,
        ImagerPixelSpacing=None,
        ImageLaterality=None,
        SharedFunctionalGroupsSequence=[groups],
    )
    image = read(made)
    assert (image.spacing_mm, image.acquisition.kind, image.acquisition.side) == (
        0.09,
        "synthetic",
        "R",
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MG1_J2KI", ("film", "L", "MLO", 0.05)),
        ("ge-cc-large.dcm", ("digital", "L", "CC", 0.0941)),
        ("ge-cc-small.DCM", ("digital", "R", "CC", 0.0941)),
        ("ge-mlo-lossless.dcm", ("digital", "R", "MLO", 0.0941)),
        ("ge-xccl.dcm", ("digital", "R", "XCCL", 0.0941)),
        ("siemens-crop-overlay.dcm", ("stereotactic", "L", "CC", 0.0815)),
        ("two-spacings.dcm", ("digital", "R", "CC", 0.25)),
        ("../cbis-ddsm/Calc-Test_P_00038_LEFT_MLO_1.dcm", ("unknown", "L", "MLO", 0.05)),
    ],
)
def test_vendors_files(name, expected, shared):
    image = read(shared / "data/dicom" / name, 0.05)
    about = image.acquisition
    assert (about.kind, about.side, about.view, round(image.spacing_mm, 4)) == expected
