"""The Mammography CAD SR (TID 4000), which mammography workstations read.

Its templates fix the order of the items, and allow no others.
"""

from collections.abc import Sequence
from functools import cache

from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import MammographyCADSRStorage

from microcalc.records import Calcification, Cluster
from microcalc.results.dicom import statements
from microcalc.results.dicom.analysis import Analysis
from microcalc.results.dicom.content import code, container, graphic, link, related, text
from microcalc.results.dicom.coordinates import point, polygon
from microcalc.results.dicom.instance import encoded
from microcalc.results.dicom.library import library_entry
from microcalc.results.dicom.statements import DCM, SCT, algorithm

_LIBRARY = (1, 2)  # The root, and its second item, after the language.
_REQUIRED = DCM.PresentationRequiredRenderingDeviceIsExpectedToPresent
_OPTIONAL = DCM.PresentationOptionalRenderingDeviceMayPresent


def cad_report(analysis: Analysis) -> Dataset:
    return _report([analysis], 0, "CAD", 9001)


def study_report(views: Sequence[Analysis], unreadable: int) -> Dataset:
    """One report on all views of a study, which also has `unreadable` ones that it cannot name."""
    return _report(views, unreadable, "study CAD", 9006)


def _report(views: Sequence[Analysis], unreadable: int, title: str, series: int) -> Dataset:
    library = container(DCM.ImageLibrary, *related("CONTAINS", *map(library_entry, views)))
    return statements.document(
        views,
        title,
        "4000",
        DCM.MammographyCADReport,
        *related(
            "CONTAINS",
            library,
            _overall_impression(views, unreadable),
            _summary_of_detections(views),
            code(DCM.SummaryOfAnalyses, DCM.NotAttempted),
        ),
        SOPClassUID=MammographyCADSRStorage,
        SeriesNumber=series,
    )


def _overall_impression(views: Sequence[Analysis], unreadable: int) -> Dataset:
    """TID 4001, with an individual impression (TID 4003) for each cluster."""
    remark = text(DCM.ImpressionDescription, statements.remark(views, unreadable))
    impressions = [
        container(
            DCM.IndividualImpressionRecommendation,
            *related("HAS CONCEPT MOD", code(DCM.RenderingIntent, _REQUIRED)),
            *related("CONTAINS", _cluster(cluster, view.shape, entry)),
        )
        for entry, view in enumerate(views, 1)
        for cluster in view.clusters
    ]
    return statements.outcome(
        views,
        unreadable,
        *related("HAS PROPERTIES", remark, *algorithm(_settings(views))),
        *related("INFERRED FROM", *impressions),
    )


def _cluster(cluster: Cluster, shape: tuple[int, int], entry: int) -> Dataset:
    """TID 4006, with its geometry (TID 4021) and the properties of a cluster (TID 4010)."""
    return code(
        DCM.SingleImageFinding,
        SCT.CalcificationCluster,
        *related("HAS CONCEPT MOD", code(DCM.RenderingIntent, _REQUIRED)),
        *related(
            "HAS PROPERTIES",
            *algorithm([]),
            statements.certainty(cluster),
            graphic(DCM.Center, point(cluster.x_px, cluster.y_px, shape), _image(entry)),
            graphic(DCM.Outline, polygon(cluster.outline, shape), _image(entry)),
            statements.distribution(cluster),
            statements.count(cluster),
        ),
        *related(
            "INFERRED FROM", *(_single(each, shape, entry) for each in cluster.calcifications)
        ),
    )


def _single(calcification: Calcification, shape: tuple[int, int], entry: int) -> Dataset:
    """TID 4006."""
    place = point(calcification.x_px, calcification.y_px, shape)
    centre = graphic(DCM.Center, place, _image(entry))
    return code(
        DCM.SingleImageFinding,
        SCT.IndividualCalcification,
        *_said_of_every_calcification(),
        *related("HAS PROPERTIES", centre),
    )


@cache
def _said_of_every_calcification() -> list[Dataset]:
    # A mark on a calcification would hide it, so viewers need not draw one.
    intent = related("HAS CONCEPT MOD", code(DCM.RenderingIntent, _OPTIONAL))
    return [encoded(item) for item in (*intent, *related("HAS PROPERTIES", *algorithm([])))]


def _summary_of_detections(views: Sequence[Analysis]) -> Dataset:
    """TID 4015 and 4017: on which images the search for clusters was carried out."""

    def searches(heading: Code, succeeded: bool) -> list[Dataset]:
        images = [_image(n) for n, view in enumerate(views, 1) if bool(view.findings) == succeeded]
        properties = related("HAS PROPERTIES", *algorithm(_settings(views)), *images)
        search = code(DCM.DetectionPerformed, SCT.CalcificationCluster, *properties)
        return [container(heading, *related("CONTAINS", search))] if images else []

    done, failed = searches(DCM.SuccessfulDetections, True), searches(DCM.FailedDetections, False)
    status = DCM.Failed if not done else DCM.PartiallySucceeded if failed else DCM.Succeeded
    return code(DCM.SummaryOfDetections, status, *related("INFERRED FROM", *done, *failed))


def _settings(views: Sequence[Analysis]) -> list[str]:
    """Only a view that was analysed knows the threshold."""
    return max((view.settings for view in views), key=len)


def _image(entry: int) -> Dataset:
    return link((*_LIBRARY, entry))
