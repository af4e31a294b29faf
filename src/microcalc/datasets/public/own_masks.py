"""Any set of images with a mask of the calcifications for each."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from microcalc.datasets.inputs import Input, file_named, listed_images
from microcalc.datasets.masks import outlines_of
from microcalc.datasets.public.common import Note, enclosing_circle
from microcalc.datasets.public.grouping import calcification_of, with_groups
from microcalc.datasets.tables import read_table
from microcalc.datasets.truth import extras_of
from microcalc.errors import MicrocalcError, Refusal
from microcalc.readers import find_images, read_header
from microcalc.readers.masks import read_mask
from microcalc.records import Case

_MASK_FOLDER = re.compile(r"(mask|label)s?", re.IGNORECASE)
_MASK_ENDING = re.compile(r"[-_. ]mask$", re.IGNORECASE)
_WIDEST_CALCIFICATION_MM = 10.0
_MOST_OF_AN_IMAGE = 0.25


def read(source: Path, spacing_mm: float | None) -> Iterator[Case | Note]:
    for listed, mask, extras in _in_folder(source) if source.is_dir() else _in_table(source):
        if isinstance(mask, str):
            yield Note(f"{listed.path.name}: {mask}; left out", lost=True)
            continue
        listed = replace(listed, override_spacing_mm=spacing_mm or listed.override_spacing_mm)
        try:
            yield from _masked(listed, mask, extras)
        except Refusal as error:
            yield Note(f"{listed.path.name} with {mask.name}: {error}; left out", lost=True)


Pair = tuple[Input, Path | str, dict[str, str]]
"""An image, its mask or the reason why it has none, and its extra cells."""


def _in_table(table: Path) -> Iterator[Pair]:
    for listed, (row, *more) in listed_images(table, list(read_table(table, ["image", "mask"]))):
        if more:
            raise more[0].error(f"line {row.line} has this image too; give each image one mask")
        if isinstance(listed.override_spacing_mm, tuple):
            raise row.error("a truth table cannot state unequal pixel sizes; clear spacing_y_mm")
        mask = file_named(table.parent.resolve(), row["mask"]) if row["mask"] else "it has no mask"
        yield listed, mask, extras_of(listed, row, but=("mask", "outline"))


def _in_folder(folder: Path) -> Iterator[Pair]:
    """A mask has its image's name, and lies in a folder of masks or ends in `_mask`."""
    folder = folder.resolve()
    images: dict[str, list[Path]] = defaultdict(list)
    masks: dict[str, list[Path]] = defaultdict(list)
    for path in find_images(folder):
        name = _MASK_ENDING.sub("", path.stem)
        among_masks = any(map(_MASK_FOLDER.fullmatch, path.relative_to(folder).parent.parts))
        (masks if among_masks or name != path.stem else images)[name].append(path)
    if not (images and masks):
        raise MicrocalcError(
            f"{folder} must hold images and their masks, named as scan_mask.png or masks/scan.png "
            "for scan.dcm; or give a table with the columns image and mask"
        )
    for name, paths in images.items():
        own = [*masks.pop(name, ()), *masks.pop(paths[0].name, ())]
        if len(paths) > 1 or len(own) > 1:
            raise MicrocalcError(
                f"several images or masks are named {name}; "
                "pair them in a table with the columns image and mask"
            )
        yield Input(paths[0]), own[0] if own else "it has no mask", {}
    for paths in masks.values():
        yield Input(paths[0]), "no image has this mask's name", {}


def _masked(listed: Input, path: Path, extras: dict[str, str]) -> Iterator[Case | Note]:
    header = read_header(listed.path, **listed.options)
    if header.refusal or not (header.spacing and header.shape):
        raise Refusal(header.refusal)
    mask = read_mask(path)
    if mask.shape != header.shape:
        raise Refusal(
            f"the mask has {mask.shape[1]} x {mask.shape[0]} pixels, and the image "
            f"{header.shape[1]} x {header.shape[0]}; save it at the image's size"
        )
    outlines = outlines_of(mask)
    area_px = sum(cv2.contourArea(np.array(each, np.float32)) for each in outlines)
    if area_px > _MOST_OF_AN_IMAGE * mask.size:
        raise Refusal("the mask covers over a quarter of the image, as no calcifications do")
    drawn, calcifications = [], []
    for outline in outlines:
        circle = enclosing_circle(outline)
        if (width_mm := 2 * circle.radius_px * header.spacing.x_mm) > _WIDEST_CALCIFICATION_MM:
            place = f"({circle.x_px:g}, {circle.y_px:g})"
            yield Note(f"{path.name}: {width_mm:.0f} mm wide at {place}; taken as a whole cluster")
            drawn.append(circle)
        else:
            calcifications.append(calcification_of(outline))
    clusters = with_groups(drawn, calcifications, header.spacing)
    yield Case(
        listed.path,
        "cluster" if clusters else "other" if calcifications else "normal",
        patient=listed.patient,
        spacing_mm=header.spacing.x_mm if listed.override_spacing_mm else None,
        clusters=clusters,
        extras=extras,
        invert=listed.invert,
        calcifications=tuple(calcifications),
    )
