"""How the breast was positioned: the view, and what modifies it."""

import re

from pydicom import Dataset

from microcalc.readers.dicom.parsing import items, text

# PS3.16 CID 4014, by SNOMED CT code and by the older codes that scanners still write.
_VIEWS = {
    "CC": ("399162004", "R-10242"),
    "MLO": ("399368009", "R-10226"),
    "ML": ("399260004", "R-10224"),
    "LM": ("399352003", "R-10228"),
    "LMO": ("399099002", "R-10230"),
    "FB": ("399196006", "R-10244"),
    "SIO": ("399188001", "R-102D0"),
    "ISO": ("441555000", "R-40AAA"),
    "XCCL": ("399192008", "R-1024A", "Y-X1770"),
    "XCCM": ("399101009", "R-1024B", "Y-X1771"),
    "SPECIMEN": ("127457009", "G-8310"),
}
# CID 4015 likewise, after the letters that stand for each in a label such as RMLOID.
_MODIFIERS = {
    "anterior compression": ("AC", "441752004", "P2-00161"),
    "axillary tail": ("AT", "399011000", "R-102D1"),
    "axillary tissue": ("AX", "442580003", "R-40AB2"),
    "cleavage": ("CV", "399161006", "R-102D2"),
    "implant displaced": ("ID", "399209000", "R-102D5"),
    "infra-mammary fold": ("IMF", "442593008", "R-40ABE"),
    "magnification": ("M", "399163009", "R-102D6"),
    "nipple in profile": ("NP", "442581004", "R-40AB3"),
    "rolled inferior": ("RI", "414493004", "R-102CA"),
    "rolled lateral": ("RL", "399197002", "R-102D3"),
    "rolled medial": ("RM", "399226006", "R-102D4"),
    "rolled superior": ("RS", "415670009", "R-102C9"),
    "spot compression": ("S", "399055006", "R-102D7"),
    "tangential": ("TAN", "399110001", "R-102C2"),
}
_MODIFIER_OF = {code: name for name, codes in _MODIFIERS.items() for code in codes}
_PREFIX = "[MS]"
_SUFFIX = "|".join(letters for letters, *_ in _MODIFIERS.values() if len(letters) > 1)


def view_of(header: Dataset) -> str:
    codes = {text(item, "CodeValue") for item in items(header, "ViewCodeSequence")}
    coded = [view for view, known in _VIEWS.items() if codes.intersection(known)]
    # CBIS-DDSM keeps the view in Patient Orientation.
    written = [text(header, key).upper() for key in ("ViewPosition", "PatientOrientation")]
    labelled = [view for view in _VIEWS if _label(view).fullmatch(written[0])]
    return next((view for view in (*coded, *written, *labelled) if view in _VIEWS), "")


def modifiers_of(header: Dataset, view: str) -> str:
    """Their names in alphabetical order, so that equal views have equal text."""
    views = items(header, "ViewCodeSequence")
    # Some writers put the modifiers beside the view, and some put one in its place.
    coded = [item for at in (header, *views) for item in items(at, "ViewModifierCodeSequence")]
    names = {_modifier(item) or "other" for item in coded if text(item, "CodeValue")}
    names.update(map(_modifier, views))
    for keyword in ("ViewPosition", "ProtocolName", "SeriesDescription") if view else ():
        if label := _label(view).search(text(header, keyword).upper()):
            names.update(_MODIFIER_OF[code] for code in (*label[1], *re.findall(_SUFFIX, label[2])))
    return ", ".join(sorted(names - {""}))


def _modifier(item: Dataset) -> str:
    meaning = text(item, "CodeMeaning").lower()
    return _MODIFIER_OF.get(text(item, "CodeValue"), meaning if meaning in _MODIFIERS else "")


def _label(view: str) -> re.Pattern[str]:
    """A side, prefixes, the view and suffixes, of which only ID may stand apart."""
    return re.compile(rf"\b[LR]?({_PREFIX}*){view}((?:{_SUFFIX}|[ _-]ID)*)\b")
