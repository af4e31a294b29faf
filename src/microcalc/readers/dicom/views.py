"""How the breast was positioned: the side, the view, and what modifies it."""

from pydicom import Dataset

from microcalc.readers.dicom.parsing import items, text
from microcalc.readers.labels import (
    MODIFIER_OF,
    MODIFIERS,
    VIEWS,
    Label,
    labels_in,
    modifiers_in,
    read_label,
    side_named,
)

_LATERALITIES = ("ImageLaterality", "FrameLaterality", "Laterality")
_DESCRIPTIONS = ("AcquisitionDeviceProcessingDescription", "ProtocolName", "SeriesDescription")


def label_of(header: Dataset) -> Label:
    """Codes come first, then View Position, and then descriptions."""
    views = items(header, "ViewCodeSequence")
    codes = {text(item, "CodeValue") for item in views}
    written = read_label(text(header, "ViewPosition"))
    described = [label for key in _DESCRIPTIONS for label in labels_in(text(header, key))]
    # Without a side, ML may be millilitres. A series of several views does not say which this is.
    sided = {(label.side, label.view) for label in described if label.side}
    described_side, described_view = sided.pop() if len(sided) == 1 else ("", "")
    named = (
        *(view for view, known in VIEWS.items() if codes.intersection(known)),
        written.view,
        text(header, "PatientOrientation").upper(),  # CBIS-DDSM keeps the view there.
        described_view,
    )
    view = next((view for view in named if view in VIEWS), "")
    sides = (
        *(side_named(text(header, key)) for key in _LATERALITIES),
        written.side,
        described_side,
    )
    modifiers = written.modifiers.union(
        _coded_modifiers(header, views),
        modifiers_in(text(header, "PaddleDescription")),
        *(label.modifiers for label in described if label.view == view),
    )
    return Label(next(filter(None, sides), ""), view, modifiers)


def _coded_modifiers(header: Dataset, views: list[Dataset]) -> set[str]:
    # Some writers put the modifiers beside the view, and some put one in its place.
    coded = [item for at in (header, *views) for item in items(at, "ViewModifierCodeSequence")]
    names = {_modifier(item) or "other" for item in coded if text(item, "CodeValue")}
    return names.union(map(_modifier, views)) - {""}


def _modifier(item: Dataset) -> str:
    meaning = text(item, "CodeMeaning").lower()
    return MODIFIER_OF.get(text(item, "CodeValue"), meaning if meaning in MODIFIERS else "")
