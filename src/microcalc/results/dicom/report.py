"""The measurement report (TID 1500), which research viewers and toolkits read.

highdicom has a builder for it, but that raises an error for ordinary sources: those without a Study
ID, such as many anonymised ones from GE and Hologic, and those with a birth date of 00000000.
"""

from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import ComprehensiveSRStorage

from microcalc.records import Cluster
from microcalc.results.dicom import statements
from microcalc.results.dicom.analysis import Analysis
from microcalc.results.dicom.content import (
    code,
    container,
    graphic,
    image,
    number,
    related,
    text,
    uid,
)
from microcalc.results.dicom.coordinates import polygon
from microcalc.results.dicom.instance import derived_uid
from microcalc.results.dicom.statements import DCM, MILLIMETRE, SCT, algorithm

_SIDES = {"L": SCT.Left, "R": SCT.Right}
_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")


def measurement_report(analysis: Analysis) -> Dataset:
    groups = [_group(cluster, rank, analysis) for rank, cluster in enumerate(analysis.clusters, 1)]
    library = container(DCM.ImageLibraryGroup, *related("CONTAINS", image(analysis.header)))
    remark = text(DCM.Comment, statements.remark([analysis]))
    return statements.document(
        [analysis],
        "report",
        "1500",
        DCM.ImagingMeasurementReport,
        *related(
            "HAS OBS CONTEXT",
            code(DCM.ObserverType, DCM.Device),
            uid(DCM.DeviceObserverUID, derived_uid(analysis.model_digest)),
            text(DCM.DeviceObserverName, "microcalc"),
        ),
        *related("HAS CONCEPT MOD", code(DCM.ProcedureReported, SCT.ImagingProcedure)),
        *related(
            "CONTAINS",
            container(DCM.ImageLibrary, *related("CONTAINS", library)),
            container(
                DCM.ImagingMeasurements,
                *related("HAS CONCEPT MOD", *algorithm(analysis.settings)),
                *related("CONTAINS", *groups),
            ),
            container(
                _EVALUATIONS,
                *related("CONTAINS", statements.outcome([analysis]), remark),
            ),
        ),
        SOPClassUID=ComprehensiveSRStorage,
        SeriesNumber=9002,
    )


def _group(cluster: Cluster, rank: int, analysis: Analysis) -> Dataset:
    """TID 1410: a region of one image, and its measurements."""
    header = analysis.header
    side = _SIDES.get(analysis.acquisition.side)
    laterality = related("HAS CONCEPT MOD", code(SCT.Laterality, side)) if side else []
    outline = polygon(cluster.outline, analysis.shape)
    tracking_uid = derived_uid(header.SOPInstanceUID, analysis.model_digest, outline.tolist())
    return container(
        DCM.MeasurementGroup,
        *related(
            "HAS OBS CONTEXT",
            text(DCM.TrackingIdentifier, f"Cluster {rank}"),
            uid(DCM.TrackingUniqueIdentifier, tracking_uid),
        ),
        *related(
            "CONTAINS",
            code(DCM.Finding, SCT.CalcificationCluster),
            graphic(DCM.ImageRegion, outline, image(header)),
        ),
        *related("HAS CONCEPT MOD", code(SCT.FindingSite, SCT.Breast, *laterality)),
        *related(
            "CONTAINS",
            statements.certainty(cluster),
            statements.count(cluster),
            number(SCT.LongAxis, cluster.size_mm, MILLIMETRE),
            statements.distribution(cluster),
        ),
    )
