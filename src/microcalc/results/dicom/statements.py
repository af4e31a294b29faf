"""What both structured reports say, in the standard's codes (PS3.16)."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from microcalc import __version__
from microcalc.records import Cluster
from microcalc.results.dicom.analysis import NOTICE, Analysis
from microcalc.results.dicom.content import code, container, number, related, text
from microcalc.results.dicom.instance import by_series, dataset, instance

DCM, SCT = codes.DCM, codes.SCT
MILLIMETRE = Code("mm", "UCUM", "millimeter")
_PERCENT = Code("%", "UCUM", "Percent")
_COUNT = Code("1", "UCUM", "no units")
_ENGLISH = Code("en", "RFC5646", "English")

_SCORE = (
    "A finding's certainty is 100 / (1 + f), where f is the number of false marks per normal "
    "image at its level. It is not a probability of cancer."
)


def document(
    views: Sequence[Analysis],
    title: str,
    template: str,
    name: Code,
    *items: Dataset,
    **attributes: Any,
) -> Dataset:
    """A report on images of one study. Its first item states the language, and `items` follow."""
    uids = attrgetter("header.SeriesInstanceUID", "header.SOPClassUID", "header.SOPInstanceUID")
    study = by_series(views[0].header.StudyInstanceUID, map(uids, views))
    report = instance(
        views[0],
        title,
        Modality="SR",
        CompletionFlag="COMPLETE",
        VerificationFlag="UNVERIFIED",
        ReferencedPerformedProcedureStepSequence=[],
        PerformedProcedureCodeSequence=[],
        CurrentRequestedProcedureEvidenceSequence=[study],
        ContentTemplateSequence=[dataset(MappingResource="DCMR", TemplateIdentifier=template)],
        **attributes,
    )
    language = code(DCM.LanguageOfContentItemAndDescendants, _ENGLISH)
    report.update(container(name, *related("HAS CONCEPT MOD", language), *items))
    return report


def algorithm(settings: list[str]) -> list[Dataset]:
    """TID 4019."""
    return [
        text(DCM.AlgorithmName, "microcalc"),
        text(DCM.AlgorithmVersion, __version__),
        *(text(DCM.AlgorithmParameters, setting) for setting in settings),
    ]


def outcome(views: Sequence[Analysis], unreadable: int = 0, *children: Dataset) -> Dataset:
    analysed, found = sum(bool(view.findings) for view in views), _count_clusters(views)
    if not analysed:
        value = DCM.NoAlgorithmsSucceededWithoutFindings
    elif analysed < len(views) + unreadable:
        value = (
            DCM.NotAllAlgorithmsSucceededWithFindings
            if found
            else DCM.NotAllAlgorithmsSucceededWithoutFindings
        )
    else:
        value = (
            DCM.AllAlgorithmsSucceededWithFindings
            if found
            else DCM.AllAlgorithmsSucceededWithoutFindings
        )
    return code(DCM.CADProcessingAndFindingsSummary, value, *children)


def remark(views: Sequence[Analysis], unreadable: int = 0) -> str:
    """What a person who opens the report must know."""
    failed = [_name(view, entry) for entry, view in enumerate(views, 1) if not view.findings]
    sentences = [NOTICE]
    if len(views) + unreadable == 1 and failed:
        sentences.append("The image was NOT analysed, and may hold clusters.")
    elif missed := failed + [f"files that could not be read ({unreadable})"] * bool(unreadable):
        sentences.append(f"These were NOT analysed, and may hold clusters: {'; '.join(missed)}.")
    if len(failed) < len(views):
        sentences += [f"Clusters of microcalcifications found: {_count_clusters(views)}.", _SCORE]
    return " ".join(sentences)


def _name(view: Analysis, entry: int) -> str:
    about = view.acquisition
    return " ".join(filter(None, (about.side, about.view, about.view_modifier, f"(image {entry})")))


def _count_clusters(views: Sequence[Analysis]) -> int:
    return sum(len(view.clusters) for view in views)


def certainty(cluster: Cluster) -> Dataset:
    return number(DCM.CertaintyOfFinding, 100 * cluster.score, _PERCENT)


def count(cluster: Cluster) -> Dataset:
    return number(DCM.NumberOfCalcifications, len(cluster.calcifications), _COUNT)


def distribution(cluster: Cluster) -> Dataset:
    value = {
        "grouped": SCT.GroupedCalcificationDistribution,
        "linear": SCT.LinearCalcificationDistribution,
        "regional": SCT.RegionalCalcificationDistribution,
        "diffuse": SCT.DiffuseCalcificationDistribution,
    }[cluster.extent]
    return code(DCM.CalcificationDistribution, value)
