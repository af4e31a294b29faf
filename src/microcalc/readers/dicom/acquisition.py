"""What kind of image a DICOM header describes, and whether it is a mammogram at all."""

import re
from contextlib import suppress

from pydicom import Dataset, uid

from microcalc.errors import Refusal
from microcalc.readers.dicom.parsing import integer, items, text
from microcalc.readers.dicom.views import label_of
from microcalc.readers.labels import as_text
from microcalc.readers.stored import MULTI_FRAME
from microcalc.records import Acquisition, Kind

_RADIOGRAPHS = ("CR", "DX", "RG")
_MAY_BE_MAMMOGRAMS = ("MG", "OT", "SC", "", *_RADIOGRAPHS)
_OTHER_MODALITIES = {
    "CT": "a CT image",
    "MR": "an MR image",
    "US": "an ultrasound image",
    "SR": "a structured report",
    "DOC": "a document or report",
    "PR": "a presentation state",
}
_BREAST = re.compile(r"BREAST|MAMM?[AO]|SPECIMEN")
_OTHER_PARTS = re.compile(
    r"CHEST|THORAX|LUNG|ABDOMEN|PELVIS|HIP|[CTLS]?SPINE|SKULL|HEAD|NECK|SHOULDER|ARM|ELBOW|WRIST"
    r"|HAND|FINGER|LEG|KNEE|ANKLE|FOOT|EXTREMITY"
)
# The standard's term, then the vendors' names for the same thing.
_SYNTHETIC = re.compile(r"GENERATED_2D|\b(C-VIEW|S-VIEW|V-PREVIEW|(INTELLIGENT|INSIGHT)[ _]2D)")
_STEREOTACTIC = re.compile(r"STEREO|PREFIRE|POSTFIRE|POSTBIOPSY|POSTMARKER|TOMO_SCOUT")
_TOMOSYNTHESIS = re.compile(r"TOMOSYNTHESIS|TOMO_PROJ")
_HOLOGIC_FRAMES = 0x7E01
# The images of a contrast-enhanced exam that show iodine (PS3.3 C.8.11.7.1.4).
_CONTRAST_IMAGES = {
    "SUBTRACTION|RECOMBINED": "a subtraction",
    r"\bADDITION\b": "an addition",
    "HIGH_ENERGY": "a high-energy",
}


def acquisition_of(header: Dataset) -> Acquisition:
    side, view, modifiers = label_of(header)
    grey = "MONOCHROME" in text(header, "PhotometricInterpretation")
    return Acquisition(
        kind=_kind(header, view),
        raw=is_raw(header),
        side=side,
        view=view,
        vendor=text(header, "Manufacturer"),
        view_modifier=as_text(modifiers),
        patient_id=text(header, "PatientID"),
        study_uid=text(header, "StudyInstanceUID"),
        polarity="stated" if grey else "assumed",
    )


def is_shown_inverted(header: Dataset) -> bool:
    """Files say this in either of two ways, and mostly in both, which still means once."""
    return (
        text(header, "PhotometricInterpretation").upper() == "MONOCHROME1"
        or text(header, "PresentationLUTShape") == "INVERSE"
    )


def is_raw(header: Dataset) -> bool:
    intent = text(header, "PresentationIntentType").upper()
    return intent == "FOR PROCESSING" or _sop_class(header).endswith("For Processing")


def check_is_mammogram(header: Dataset) -> None:
    if cause := _other_object(header):
        raise Refusal(cause)
    # A body part may be mislabelled, so these keep their kind, and count against their exam.
    part = text(header, "BodyPartExamined").upper()
    if _OTHER_PARTS.fullmatch(part):
        raise Refusal(f"a radiograph of another body part ({part.lower()}), not a mammogram")
    if text(header, "Modality").upper() in _RADIOGRAPHS and not _shows_breast(header):
        raise Refusal("a radiograph whose body part is not given as the breast, so not a mammogram")


def _other_object(header: Dataset) -> str:
    """Why it cannot be one of an exam's views; empty if it may be."""
    image_type, synthetic = text(header, "ImageType").upper(), _is_synthetic(header)
    tomosynthesis = _TOMOSYNTHESIS.search(image_type) or re.match(
        "Breast (Tomosynthesis|Projection)", _sop_class(header)
    )
    if integer(header, "NumberOfFrames", 1) > 1 or (tomosynthesis and not synthetic):
        return MULTI_FRAME
    if _hides_tomosynthesis(header) and not synthetic:
        return (
            "tomosynthesis in Hologic's private form, with no pixel data of a 2-D view; "
            "use the synthetic view"
        )
    modality = text(header, "Modality").upper()
    if modality not in _MAY_BE_MAMMOGRAMS:
        code = f" ({modality})" if re.fullmatch("[A-Z]{2,3}", modality) else ""
        other = _OTHER_MODALITIES.get(modality, f"an object of another modality{code}")
        return f"{other}, not a mammogram"
    for terms, name in _CONTRAST_IMAGES.items():
        if re.search(terms, image_type):
            return f"{name} image, which hides calcifications; use the low-energy image"
    return ""


def _shows_breast(header: Dataset) -> bool:
    regions = (text(item, "CodeMeaning") for item in items(header, "AnatomicRegionSequence"))
    part = text(header, "BodyPartExamined") or next(regions, "")
    if part:
        return bool(_BREAST.search(part.upper()))
    descriptions = text(header, "StudyDescription") + text(header, "SeriesDescription")
    return bool(label_of(header).view or _BREAST.search(descriptions.upper()))


def _kind(header: Dataset, view: str) -> Kind:
    with suppress(Refusal):  # A damaged header is refused later, and may be a view's.
        if _other_object(header):
            return "other"
    # Descriptions are no guide to a biopsy: they name the whole visit, ordinary views included.
    image_type = text(header, "ImageType").upper()
    if "SPECIMEN" in view + image_type + text(header, "BodyPartExamined").upper():
        return "specimen"
    if _STEREOTACTIC.search(image_type):
        return "stereotactic"
    if _is_synthetic(header):
        return "synthetic"
    if text(header, "ConversionType") == "DF" or text(header, "DetectorType") == "FILM":
        return "film"
    return "digital" if re.match("Digital|Computed Radiography", _sop_class(header)) else "unknown"


def _is_synthetic(header: Dataset) -> bool:
    words = f"{text(header, 'ImageType')} {text(header, 'SeriesDescription')}"
    return bool(_SYNTHETIC.search(words.upper()))


def _hides_tomosynthesis(header: Dataset) -> bool:
    """Hologic keeps the frames in a private group, and shows other readers one picture."""
    groups = {tag.group for tag in header.keys()}  # noqa: SIM118 (iterating would parse each one)
    return _HOLOGIC_FRAMES in groups and "Secondary Capture" in _sop_class(header)


def _sop_class(header: Dataset) -> str:
    return uid.UID(text(header, "SOPClassUID")).name
