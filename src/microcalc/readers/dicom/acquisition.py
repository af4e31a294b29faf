"""What kind of image a DICOM header describes, and whether it is a mammogram at all."""

import re
from contextlib import suppress

from pydicom import Dataset, uid

from microcalc.errors import Refusal
from microcalc.readers.dicom.parsing import text
from microcalc.readers.stored import MULTI_FRAME
from microcalc.records import Acquisition, Kind

# PS3.16 CID 4014, by SNOMED CT code and by the older codes that scanners still write.
_VIEWS = {
    "CC": ("399162004", "R-10242"),
    "MLO": ("399368009", "R-10226"),
    "ML": ("399260004", "R-10224"),
    "LM": ("399352003", "R-10228"),
    "LMO": ("399099002", "R-10230"),
    "FB": ("399196006", "R-10244"),
    "SIO": ("399188001", "R-102D0"),
    "ISO": ("441555000", "R-40AAA"),
    "XCCL": ("399192008", "R-1024A", "Y-X1770"),
    "XCCM": ("399101009", "R-1024B", "Y-X1771"),
    "SPECIMEN": ("127457009", "G-8310"),
}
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
_STEREOTACTIC = re.compile(r"STEREO|PREFIRE|POSTFIRE|POSTBIOPSY|POSTMARKER")
_TOMOSYNTHESIS = re.compile(r"TOMOSYNTHESIS|TOMO_PROJ")
_SUBTRACTED = re.compile(r"SUBTRACTION|RECOMBINED")


def describe(header: Dataset) -> Acquisition:
    view = _view(header)
    sides = (text(header, key) for key in ("ImageLaterality", "FrameLaterality", "Laterality"))
    return Acquisition(
        kind=_kind(header, view),
        raw=is_raw(header),
        side=next((side for side in sides if side in ("L", "R", "B")), ""),
        view=view,
        vendor=text(header, "Manufacturer"),
        patient_id=text(header, "PatientID"),
        study_uid=text(header, "StudyInstanceUID"),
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
    tomosynthesis = _TOMOSYNTHESIS.search(text(header, "ImageType")) or re.match(
        "Breast (Tomosynthesis|Projection)", _sop_class(header)
    )
    if int(header.get("NumberOfFrames") or 1) > 1 or (tomosynthesis and not _is_synthetic(header)):
        return MULTI_FRAME
    modality = text(header, "Modality").upper()
    if modality not in _MAY_BE_MAMMOGRAMS:
        code = f" ({modality})" if re.fullmatch("[A-Z]{2,3}", modality) else ""
        other = _OTHER_MODALITIES.get(modality, f"an object of another modality{code}")
        return f"{other}, not a mammogram"
    if _SUBTRACTED.search(text(header, "ImageType")):
        return "a subtraction image, which hides calcifications; use the low-energy image"
    return ""


def _shows_breast(header: Dataset) -> bool:
    part = text(header, "BodyPartExamined") or _code(
        header, "AnatomicRegionSequence", "CodeMeaning"
    )
    if part:
        return bool(_BREAST.search(part.upper()))
    descriptions = text(header, "StudyDescription") + text(header, "SeriesDescription")
    return bool(_view(header) or _BREAST.search(descriptions.upper()))


def _kind(header: Dataset, view: str) -> Kind:
    with suppress(Exception):  # A damaged header is refused later, and may be a view's.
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


def _view(header: Dataset) -> str:
    code = _code(header, "ViewCodeSequence", "CodeValue")
    coded = [view for view, codes in _VIEWS.items() if code in codes]
    # CBIS-DDSM keeps the view in Patient Orientation.
    written = (text(header, key).upper() for key in ("ViewPosition", "PatientOrientation"))
    return next((view for view in (*coded, *written) if view in _VIEWS), "")


def _code(header: Dataset, sequence: str, keyword: str) -> str:
    with suppress(Exception):
        return text(header[sequence][0], keyword)
    return ""


def _sop_class(header: Dataset) -> str:
    return uid.UID(text(header, "SOPClassUID")).name
