"""Sides, views and view modifiers as people and scanners write them, such as `RIGHT MLO`."""

import re
from typing import NamedTuple

# PS3.16 CID 4014: each view's name, its SNOMED CT code and the older codes that scanners write.
VIEWS = {
    "CC": ("cranio-caudal", "399162004", "R-10242"),
    "MLO": ("medio-lateral oblique", "399368009", "R-10226"),
    "ML": ("medio-lateral", "399260004", "R-10224"),
    "LM": ("latero-medial", "399352003", "R-10228"),
    "LMO": ("latero-medial oblique", "399099002", "R-10230"),
    "FB": ("caudo-cranial", "399196006", "R-10244"),
    "SIO": ("superolateral to inferomedial oblique", "399188001", "R-102D0"),
    "ISO": ("inferomedial to superolateral oblique", "441555000", "R-40AAA"),
    "XCCL": ("cranio-caudal exaggerated laterally", "399192008", "R-1024A", "Y-X1770"),
    "XCCM": ("cranio-caudal exaggerated medially", "399101009", "R-1024B", "Y-X1771"),
    "SPECIMEN": ("tissue specimen from breast", "127457009", "G-8310"),
}
# CID 4015 likewise, after the letters that stand for each in a label such as RMLOID.
MODIFIERS = {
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
MODIFIER_OF = {code: name for name, codes in MODIFIERS.items() for code in codes}

_SIDES = {"L": "L", "LT": "L", "LEFT": "L", "R": "R", "RT": "R", "RIGHT": "R"}
_BOTH = ("B", "BOTH", "BILATERAL")
_SUFFIX = "|".join(letters for letters, *_ in MODIFIERS.values() if len(letters) > 1)
_WORDS = {"spot compression": "SPOT|SPT", "magnification": "(?<!I)MAG"}  # Not IMAGE.
# Of the suffixes, only ID may stand apart: AT is a word too.
_LABEL = re.compile(
    rf"\b(?P<side>{'|'.join(_SIDES)})?? ?(?:(?:MAMM\w*|BREAST|SPOT|MAG) )*"
    rf"(?P<prefixes>[MS]*?)(?P<view>{'|'.join(VIEWS)})(?P<suffixes>(?:{_SUFFIX}| ID)*)\b"
)
# The longest first, as one name may begin another.
_SPELT_OUT = [
    (re.compile(re.sub("[ -]", " ?", name.upper())), view)
    for view, (name, *_) in sorted(VIEWS.items(), key=lambda each: -len(each[1][0]))
]


class Label(NamedTuple):
    """What some text says of an image; empty where it does not say."""

    side: str = ""
    view: str = ""
    modifiers: frozenset[str] = frozenset()


def side_named(text: str) -> str:
    """`L`, `R`, or `B` for both breasts in one image; empty if the text is no side."""
    return "B" if text.upper() in _BOTH else _SIDES.get(text.upper(), "")


def labels_in(text: str) -> list[Label]:
    """The views that a free description names, each with the side and letters attached to it."""
    text = re.sub(r"[\W_]+", " ", text.upper())
    for name, view in _SPELT_OUT:
        text = name.sub(view, text)
    return [
        Label(
            side_named(label["side"] or ""),
            label["view"],
            modifiers_in(label[0]).union(
                map(MODIFIER_OF.__getitem__, label["prefixes"]),
                map(MODIFIER_OF.__getitem__, re.findall(_SUFFIX, label["suffixes"])),
            ),
        )
        for label in _LABEL.finditer(text)
    ]


def read_label(text: str) -> Label:
    """Text that is only about one image's view, so that each of its words counts."""
    side, view, modifiers = next(iter(labels_in(text)), Label())
    words = re.split(r"[\W_]+", text.upper())
    side = side or next(filter(None, map(_SIDES.get, words)), "")
    return Label(side, view, modifiers | modifiers_in(text))


def modifiers_in(text: str) -> frozenset[str]:
    """Those that are named in words, as on a paddle such as `10CM SPOT MAG`."""
    text = text.upper()
    return frozenset(name for name in MODIFIERS if re.search(_WORDS.get(name, name.upper()), text))


def as_text(modifiers: frozenset[str]) -> str:
    """Their names in alphabetical order, so that equal views have equal text."""
    return ", ".join(sorted(modifiers))
