"""The Secondary Capture: a picture with the marks drawn in, for viewers that show nothing else."""

from pydicom import Dataset
from pydicom.uid import SecondaryCaptureImageStorage

from microcalc.readers.dicom.parsing import text
from microcalc.results.dicom.analysis import NOTICE, Analysis
from microcalc.results.dicom.instance import instance, reference
from microcalc.results.overlay import draw_overlay


def secondary_capture(analysis: Analysis) -> Dataset:
    assert analysis.findings and analysis.image
    header = analysis.header
    picture = draw_overlay(analysis.image, analysis.findings, "Clusters of microcalcifications")
    rows, columns, _ = picture.shape
    return instance(
        analysis,
        "capture",
        SOPClassUID=SecondaryCaptureImageStorage,
        # As MG or OT, it would come back from the archive as one more view to analyse.
        Modality="DOC",
        SeriesNumber=9005,
        Laterality=analysis.laterality,
        ConversionType="WSD",
        ImageType=["DERIVED", "SECONDARY"],
        DerivationDescription=NOTICE,
        SourceImageSequence=[reference(header)],
        PatientOrientation=None,
        # It means text that identifies the patient. The picture has any that the image has.
        BurnedInAnnotation="NO" if text(header, "BurnedInAnnotation") == "NO" else "YES",
        Rows=rows,
        Columns=columns,
        SamplesPerPixel=3,
        PhotometricInterpretation="RGB",
        PlanarConfiguration=0,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        PixelData=picture[..., ::-1].tobytes(),
    )
