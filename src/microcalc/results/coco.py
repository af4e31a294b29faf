"""Export: the outlines of a whole run in COCO's format, for training and judging other models."""

import json
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from microcalc import __version__, layout
from microcalc.polygons import Outline
from microcalc.records import Array, Findings
from microcalc.results.store import Record

_IDS = {"calcification": 1, "artery": 2, "cluster": 3}
_CATEGORIES = [{"id": number, "name": name} for name, number in _IDS.items()]
_SHIFT_PX = 0.5  # COCO counts from the corner of the top-left pixel.


def write_coco(record: Record) -> None:
    """Every analysed image is listed, and one that was not is left out, lest it pass for clear."""
    images = [
        {"id": number, "file_name": entry.image, "height": shape[0], "width": shape[1]}
        for number, entry in enumerate(record.all_entries(), 1)
        if entry.status == "analysed" and (shape := entry.facts.shape)
    ]
    info = {
        "description": f"Model-labelled by microcalc {__version__}. For research, not diagnosis."
    }
    head = json.dumps({"info": info, "categories": _CATEGORIES, "images": images})
    ids, path = count(1), record.folder / layout.COCO
    # One image's at a time, as an archive has millions.
    with (partial := path.with_name(f".{path.name}.partial")).open("w") as file:
        file.write(head.removesuffix("}") + ', "annotations": [')
        for image in images:
            findings = record.findings(str(image["file_name"]))
            assert findings
            for annotation, number in zip(_annotations(findings), ids, strict=False):
                line = json.dumps({"id": number, "image_id": image["id"], **annotation})
                file.write(f"{',' * (number > 1)}\n{line}")
        file.write("\n]}\n")
    partial.replace(path)


def _annotations(findings: Findings) -> Iterator[dict[str, Any]]:
    clusters = findings.clusters
    for label, (owner, each) in enumerate(findings.by_cluster(), 1):
        scores = {"score": (clusters[owner - 1] if owner else each).score, "own_score": each.score}
        yield _annotation("calcification", [each.outline], **scores, cluster=owner, label=label)
    for number, other in enumerate(findings.others, 1):
        if other.calcified:
            yield _annotation("artery", other.calcified, score=1, other=number)
    assert findings.shape
    for number, cluster in enumerate(clusters, 1):
        outline = np.clip(cluster.outline, -_SHIFT_PX, np.subtract(findings.shape[::-1], _SHIFT_PX))
        yield _annotation("cluster", [outline], score=cluster.score, cluster=number)


def _annotation(
    category: str, outlines: Sequence[Outline | Array], **about: object
) -> dict[str, Any]:
    parts = [np.add(outline, _SHIFT_PX) for outline in outlines]
    corners = np.concatenate(parts)
    return {
        "category_id": _IDS[category],
        **about,
        "iscrowd": 0,
        "area": sum(
            abs(x @ (np.roll(y, -1) - np.roll(y, 1))) / 2 for x, y in map(np.transpose, parts)
        ),
        "bbox": [*corners.min(axis=0), *np.ptp(corners, axis=0)],
        "segmentation": [part.ravel().tolist() for part in parts],
    }
