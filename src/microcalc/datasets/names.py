"""File names as text. A name may hold any bytes, while a table holds only UTF-8."""

import os
import re
from pathlib import Path

_SPELT = rb"x(5c|[89a-f][0-9a-f])"
_SPELT_BYTE = re.compile(rb"\\" + _SPELT)
_MISLEADING_BACKSLASH = re.compile(rb"\\(?=" + _SPELT + rb")")


def spell(name: str) -> str:
    r"""Spell out the bytes that are not UTF-8, as in `caf\xe9.png`.

    A backslash that would pass for such a spelling becomes `\x5c`, so no two names are spelt alike.
    """
    return _MISLEADING_BACKSLASH.sub(rb"\\x5c", os.fsencode(name)).decode(errors="backslashreplace")


def unspell(text: str) -> str:
    """The name that `spell` made this text from."""
    return os.fsdecode(_SPELT_BYTE.sub(lambda at: bytes([int(at[1], 16)]), os.fsencode(text)))


def name_of(path: Path | str, root: Path) -> str:
    """What tables call a file under `root`."""
    return spell(str(path).removeprefix(str(root)).lstrip(os.sep).replace(os.sep, "/"))
