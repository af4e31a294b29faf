"""What both structured reports say, in the standard's codes (PS3.16)."""

from typing import Any

from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from microcalc import __version__
from microcalc.records import Cluster
from microcalc.results.dicom.analysis import NOTICE, Analysis
from microcalc.results.dicom.content import code, container, number, related, text
from microcalc.results.dicom.instance import dataset, instance, reference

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
    analysis: Analysis, title: str, template: str, name: Code, *items: Dataset, **attributes: Any
) -> Dataset:
    """A report on one image. Its first item states the language, and `items` follow."""
    image = analysis.header
    series = dataset(
        SeriesInstanceUID=image.SeriesInstanceUID, ReferencedSOPSequence=[reference(image)]
    )
    study = dataset(StudyInstanceUID=image.StudyInstanceUID, ReferencedSeriesSequence=[series])
    report = instance(
        analysis,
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


def outcome(analysis: Analysis, *children: Dataset) -> Dataset:
    if analysis.findings is None:
        value = DCM.NoAlgorithmsSucceededWithoutFindings
    elif analysis.clusters:
        value = DCM.AllAlgorithmsSucceededWithFindings
    else:
        value = DCM.AllAlgorithmsSucceededWithoutFindings
    return code(DCM.CADProcessingAndFindingsSummary, value, *children)


def remark(analysis: Analysis) -> str:
    """What a person who opens the report must know."""
    if analysis.findings is None:
        return f"{NOTICE} The image was NOT analysed, and may hold clusters."
    return f"{NOTICE} Clusters of microcalcifications found: {len(analysis.clusters)}. {_SCORE}"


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
