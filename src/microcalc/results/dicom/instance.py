"""What every result has in common: its place in the study, its maker and its UIDs."""

import uuid
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from io import BytesIO
from typing import Any

from pydicom import DataElement, Dataset, FileMetaDataset
from pydicom.charset import convert_encodings, default_encoding
from pydicom.datadict import dictionary_VR
from pydicom.filereader import read_dataset
from pydicom.tag import BaseTag, Tag
from pydicom.uid import ExplicitVRLittleEndian
from xxhash import xxh3_128_hexdigest

from microcalc import __version__
from microcalc.results.dicom.analysis import Analysis

UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
"""By these a result refers to an image."""

# An archive files a result by these. They must be there even if empty, and are never corrected.
IDENTITY = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyInstanceUID",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
)
_OPTIONAL_IDENTITY = (
    "SpecificCharacterSet",
    "IssuerOfPatientID",
    "IssuerOfPatientIDQualifiersSequence",
    "IssuerOfAccessionNumberSequence",
    "StudyDescription",
    "PatientIdentityRemoved",
    "DeidentificationMethod",
    "DeidentificationMethodCodeSequence",
)


def dataset(**attributes: Any) -> Dataset:
    elements = (DataElement(*_entry(keyword), value) for keyword, value in attributes.items())
    result = Dataset({element.tag: element for element in elements})
    # Otherwise pydicom searches the whole tree for ambiguous elements anew at each of its levels.
    result.set_original_encoding(False, True, default_encoding)
    return result


@cache
def _entry(keyword: str) -> tuple[BaseTag, str]:
    return Tag(keyword), dictionary_VR(keyword)


def encoded(item: Dataset) -> Dataset:
    """The same item with its elements as bytes, which cost next to nothing to write again."""
    return _decode(_encode(item))


def copied(source: Dataset, *keywords: str) -> Dataset:
    """Those of the attributes that have a value, as they are, valid or not."""
    present = [source[keyword] for keyword in keywords if keyword in source]
    return Dataset({element.tag: element for element in present if not element.is_empty})


def derived_uid(*parts: object) -> str:
    """A UID that is the same for the same parts, and needs no registered root (PS3.5 B.2)."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, repr(('microcalc', *parts))).int}"


def reference(image: Dataset) -> Dataset:
    return dataset(
        ReferencedSOPClassUID=image.SOPClassUID, ReferencedSOPInstanceUID=image.SOPInstanceUID
    )


def by_series(study_uid: str, instances: Iterable[tuple[str, str, str]]) -> Dataset:
    """A reference to instances of one study, each given by its series, class and instance UID."""
    own: dict[str, list[Dataset]] = {}
    for series_uid, class_uid, instance_uid in instances:
        each = dataset(ReferencedSOPClassUID=class_uid, ReferencedSOPInstanceUID=instance_uid)
        own.setdefault(series_uid, []).append(each)
    series = [dataset(SeriesInstanceUID=uid, ReferencedSOPSequence=own[uid]) for uid in own]
    return dataset(StudyInstanceUID=study_uid, ReferencedSeriesSequence=series)


def instance(analysis: Analysis, title: str, **attributes: Any) -> Dataset:
    """A result in the image's study. The views of a study share a series per title and model."""
    image = analysis.header
    series = (image.StudyInstanceUID, title, attributes.get("Laterality"), analysis.model_digest)
    result = dataset(
        **dict.fromkeys(IDENTITY),
        SeriesInstanceUID=derived_uid(*series, __version__),
        SeriesDescription=f"microcalc {title} (research, not diagnosis)",
        InstanceNumber=1,
        Manufacturer="microcalc",
        ManufacturerModelName="microcalc",
        SoftwareVersions=__version__,
        DeviceSerialNumber=analysis.model_digest[:64],
        ContentQualification="RESEARCH",
        **attributes,
    )
    result.update(copied(image, *IDENTITY, *_OPTIONAL_IDENTITY))
    return result


def seal(result: Dataset) -> Dataset:
    """Give a finished result the UID that its content earns, and only then the time of day."""
    if "PixelData" in result:
        result["PixelData"].VR = "OB"
    if character_set := result.get("SpecificCharacterSet"):
        # Or pydicom would decode what is already encoded, which is all ASCII, to encode it again.
        result.set_original_encoding(False, True, convert_encodings(character_set))
    content = _encode(result)
    sealed = _decode(content)
    sealed.SOPInstanceUID = derived_uid(xxh3_128_hexdigest(content))
    date, time = datetime.now().strftime("%Y%m%d %H%M%S").split()
    if sealed.Modality == "PR":
        sealed.PresentationCreationDate, sealed.PresentationCreationTime = date, time
    else:
        sealed.ContentDate, sealed.ContentTime = date, time
    sealed.file_meta = FileMetaDataset(dataset(TransferSyntaxUID=ExplicitVRLittleEndian))
    return sealed


def _encode(item: Dataset) -> bytes:
    content = BytesIO()
    item.save_as(content, implicit_vr=False, little_endian=True)
    return content.getvalue()


def _decode(content: bytes) -> Dataset:
    return read_dataset(BytesIO(content), is_implicit_VR=False, is_little_endian=True)
