"""An image's entry in the library of a CAD report (TID 4020)."""

from collections.abc import Iterator
from contextlib import suppress

from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.valuerep import DA, TM

from microcalc.readers.dicom import parsing
from microcalc.results.dicom.analysis import Analysis
from microcalc.results.dicom.content import code, date_or_time, image, number, related, text
from microcalc.results.dicom.statements import DCM, MILLIMETRE, SCT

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
_MODIFIERS = {each.meaning.lower(): each for each in codes.CID4015.concepts.values()}
_MOMENTS: dict[str, type[DA | TM]] = {
    "StudyDate": DA,
    "StudyTime": TM,
    "ContentDate": DA,
    "ContentTime": TM,
}


def library_entry(analysis: Analysis) -> Dataset:
    """With as much as is known, in the template's order."""
    about, context = analysis.acquisition, []
    if side := _SIDES.get(about.side):
        context.append(code(DCM.ImageLaterality, side))
    if view := _VIEWS.get(about.view):
        known = [_MODIFIERS[name] for name in about.view_modifier.split(", ") if name in _MODIFIERS]
        modifiers = (code(DCM.ImageViewModifier, modifier) for modifier in known)
        context.append(code(DCM.ImageView, view, *related("HAS CONCEPT MOD", *modifiers)))
    if orientation := analysis.orientation:
        context.append(text(DCM.PatientOrientationRow, orientation[0]))
        context.append(text(DCM.PatientOrientationColumn, orientation[1]))
    context += _moments(analysis.header)
    if spacing := analysis.spacing:
        context.append(number(DCM.HorizontalPixelSpacing, spacing.x_mm, MILLIMETRE))
        context.append(number(DCM.VerticalPixelSpacing, spacing.y_mm, MILLIMETRE))
    return image(analysis.header, *related("HAS ACQ CONTEXT", *context))


def _moments(header: Dataset) -> Iterator[Dataset]:
    for keyword, parse in _MOMENTS.items():
        with suppress(ValueError):  # Anonymisers leave values such as 00000000.
            if (moment := parse(parsing.text(header, keyword))) is not None:
                yield date_or_time(getattr(DCM, keyword), moment)
