"""The Mammography CAD SR (TID 4000), which mammography workstations read.

Its templates fix the order of the items, and allow no others.
"""

from functools import cache

from pydicom import Dataset
from pydicom.uid import MammographyCADSRStorage

from microcalc.records import Calcification, Cluster
from microcalc.results.dicom import statements
from microcalc.results.dicom.analysis import Analysis
from microcalc.results.dicom.content import (
    code,
    container,
    graphic,
    image,
    link,
    number,
    related,
    text,
)
from microcalc.results.dicom.coordinates import point, polygon
from microcalc.results.dicom.instance import encoded
from microcalc.results.dicom.statements import DCM, MILLIMETRE, SCT, algorithm

_THE_IMAGE = (1, 2, 1)  # The root, its library (after the language), and the only entry.
_REQUIRED = DCM.PresentationRequiredRenderingDeviceIsExpectedToPresent
_OPTIONAL = DCM.PresentationOptionalRenderingDeviceMayPresent

_SIDES = {"L": SCT.LeftBreast, "R": SCT.RightBreast, "B": SCT.BothBreasts}
_VIEWS = {
    "CC": SCT.CranioCaudal,
    "MLO": SCT.MedioLateralObliqueProjection,
    "ML": SCT.MedioLateralProjection,
    "LM": SCT.LateroMedial,
    "LMO": SCT.LateroMedialOblique,
    "FB": SCT.CaudoCranial,
    "SIO": SCT.SuperolateralToInferomedialOblique,
    "ISO": SCT.InferomedialToSuperolateralOblique,
    "XCCL": SCT.CranioCaudalExaggeratedLaterally,
    "XCCM": SCT.CranioCaudalExaggeratedMedially,
}


def cad_report(analysis: Analysis) -> Dataset:
    return statements.document(
        analysis,
        "CAD",
        "4000",
        DCM.MammographyCADReport,
        *related(
            "CONTAINS",
            container(DCM.ImageLibrary, *related("CONTAINS", _library_entry(analysis))),
            _overall_impression(analysis),
            _summary_of_detections(analysis),
            code(DCM.SummaryOfAnalyses, DCM.NotAttempted),
        ),
        SOPClassUID=MammographyCADSRStorage,
        SeriesNumber=9001,
    )


def _library_entry(analysis: Analysis) -> Dataset:
    """TID 4020, with as much as is known."""
    context = []
    if side := _SIDES.get(analysis.acquisition.side):
        context.append(code(DCM.ImageLaterality, side))
    if view := _VIEWS.get(analysis.acquisition.view):
        context.append(code(DCM.ImageView, view))
    orientation = analysis.header.get("PatientOrientation") or ""
    if not isinstance(orientation, str) and all(orientation):
        context.append(text(DCM.PatientOrientationRow, orientation[0]))
        context.append(text(DCM.PatientOrientationColumn, orientation[1]))
    if spacing := analysis.spacing:
        context.append(number(DCM.HorizontalPixelSpacing, spacing.x_mm, MILLIMETRE))
        context.append(number(DCM.VerticalPixelSpacing, spacing.y_mm, MILLIMETRE))
    return image(analysis.header, *related("HAS ACQ CONTEXT", *context))


def _overall_impression(analysis: Analysis) -> Dataset:
    """TID 4001, with an individual impression (TID 4003) for each cluster."""
    remark = text(DCM.ImpressionDescription, statements.remark(analysis))
    impressions = [
        container(
            DCM.IndividualImpressionRecommendation,
            *related("HAS CONCEPT MOD", code(DCM.RenderingIntent, _REQUIRED)),
            *related("CONTAINS", _cluster(cluster, analysis)),
        )
        for cluster in analysis.clusters
    ]
    return statements.outcome(
        analysis,
        *related("HAS PROPERTIES", remark, *algorithm(analysis.settings)),
        *related("INFERRED FROM", *impressions),
    )


def _cluster(cluster: Cluster, analysis: Analysis) -> Dataset:
    """TID 4006, with its geometry (TID 4021) and the properties of a cluster (TID 4010)."""
    shape = analysis.shape
    return code(
        DCM.SingleImageFinding,
        SCT.CalcificationCluster,
        *related("HAS CONCEPT MOD", code(DCM.RenderingIntent, _REQUIRED)),
        *related(
            "HAS PROPERTIES",
            *algorithm([]),
            statements.certainty(cluster),
            graphic(DCM.Center, point(cluster.x_px, cluster.y_px, shape), link(_THE_IMAGE)),
            graphic(DCM.Outline, polygon(cluster.outline, shape), link(_THE_IMAGE)),
            statements.distribution(cluster),
            statements.count(cluster),
        ),
        *related("INFERRED FROM", *(_spot(spot, shape) for spot in cluster.calcifications)),
    )


def _spot(spot: Calcification, shape: tuple[int, int]) -> Dataset:
    """TID 4006."""
    centre = graphic(DCM.Center, point(spot.x_px, spot.y_px, shape), link(_THE_IMAGE))
    return code(
        DCM.SingleImageFinding,
        SCT.IndividualCalcification,
        *_said_of_every_spot(),
        *related("HAS PROPERTIES", centre),
    )


@cache
def _said_of_every_spot() -> list[Dataset]:
    # A mark on a calcification would hide it, so viewers need not draw one.
    intent = related("HAS CONCEPT MOD", code(DCM.RenderingIntent, _OPTIONAL))
    return [encoded(item) for item in (*intent, *related("HAS PROPERTIES", *algorithm([])))]


def _summary_of_detections(analysis: Analysis) -> Dataset:
    """TID 4015 and 4017: whether the search for clusters was carried out."""
    status, heading = (
        (DCM.Failed, DCM.FailedDetections)
        if analysis.findings is None
        else (DCM.Succeeded, DCM.SuccessfulDetections)
    )
    search = code(
        DCM.DetectionPerformed,
        SCT.CalcificationCluster,
        *related("HAS PROPERTIES", *algorithm(analysis.settings), link(_THE_IMAGE)),
    )
    searches = container(heading, *related("CONTAINS", search))
    return code(DCM.SummaryOfDetections, status, *related("INFERRED FROM", searches))
