"""The Segmentation, which holds the masks of the calcifications and of the arteries."""

import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import SecondaryCaptureImageStorage

from microcalc import __version__
from microcalc.readers.dicom.parsing import text
from microcalc.results.dicom.analysis import NOTICE, Analysis
from microcalc.results.dicom.instance import IDENTITY, UIDS, copied, dataset, derived_uid, instance
from microcalc.results.dicom.statements import DCM, SCT

_ALTERED = Code("49755003", "SCT", "Morphologically Abnormal Structure")
_REPEATED = (
    "FrameOfReferenceUID",
    "PositionReferenceIndicator",
    "LossyImageCompressionRatio",
    "LossyImageCompressionMethod",
)
_TIMES = (
    "ContentDate",
    "ContentTime",
    "InstanceCreationDate",
    "InstanceCreationTime",
    "ContributingEquipmentSequence",
)


def segmentation(analysis: Analysis) -> Dataset:
    import highdicom  # It takes half a second to load, and only this object needs it.

    assert analysis.findings
    masks = {"Calcifications": (SCT.IndividualCalcification, analysis.findings.mask() > 0)}
    if (arteries := analysis.findings.artery_mask()).any():
        masks["Calcified arteries"] = SCT.VascularCalcification, arteries
    settings = dict(setting.split(": ", 1) for setting in analysis.settings)
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "microcalc", DCM.ArtificialIntelligence, __version__, parameters=settings
    )
    segments = [
        highdicom.seg.SegmentDescription(
            number, label, _ALTERED, kind, "AUTOMATIC", algorithm, anatomic_regions=[SCT.Breast]
        )
        for number, (label, (kind, _)) in enumerate(masks.items(), 1)
    ]
    ours = instance(
        analysis,
        "segmentation",
        Modality="SEG",
        SeriesNumber=9004,
        PatientOrientation=analysis.orientation,
    )
    made = highdicom.seg.Segmentation(
        source_images=[_stand_in(analysis)],
        pixel_array=np.dstack([mask for _, mask in masks.values()])[None],
        segmentation_type="BINARY",
        segment_descriptions=segments,
        series_instance_uid=ours.SeriesInstanceUID,
        series_number=ours.SeriesNumber,
        sop_instance_uid=derived_uid(),
        instance_number=ours.InstanceNumber,
        manufacturer=ours.Manufacturer,
        manufacturer_model_name=ours.ManufacturerModelName,
        software_versions=ours.SoftwareVersions,
        device_serial_number=ours.DeviceSerialNumber,
        content_description=NOTICE,
        content_label="MICROCALC",
        omit_empty_frames=False,
    )
    result = dataset()
    result.update(made)
    result.update(ours)
    for element in result.iterall():
        if element.keyword == "ReferencedSOPClassUID":
            element.value = analysis.header.SOPClassUID
    # highdicom notes the time and draws UIDs at random, which would make each run's result new.
    for keyword in _TIMES:
        result.pop(keyword, None)
    for item in (*result.DimensionOrganizationSequence, *result.DimensionIndexSequence):
        item.DimensionOrganizationUID = derived_uid("segments")
    return result


def _stand_in(analysis: Analysis) -> Dataset:
    """All that highdicom needs of the image. It would refuse many a real header."""
    header, (rows, columns) = analysis.header, analysis.shape
    stand_in = dataset(
        **{keyword: header[keyword].value for keyword in UIDS},
        **dict.fromkeys(set(IDENTITY) - set(UIDS)),
        Rows=rows,
        Columns=columns,
        LossyImageCompression="01" if text(header, "LossyImageCompression") == "01" else "00",
    )
    # Of other classes it would ask a place in three dimensions, as of a synthetic view.
    stand_in.SOPClassUID = SecondaryCaptureImageStorage
    stand_in.update(copied(header, *_REPEATED))
    stand_in.file_meta = header.file_meta
    return stand_in
