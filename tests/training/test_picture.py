"""The picture network's training, and its way from PyTorch to ONNX Runtime and back."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from microcalc import load_model
from microcalc.detection import Trace
from microcalc.detection.prepare import prepare
from microcalc.models import Model, Stages
from microcalc.records import Case, Circle, Remark
from microcalc.simulation import Planting, phantom, plant
from microcalc.training.batches import batch_of
from microcalc.training.config import PictureTraining
from microcalc.training.labels import ABSENT, PRESENT, SOMEWHERE, UNKNOWN
from microcalc.training.scenes import Scene, real_examples
from microcalc.training.sources import survey
from microcalc.training.teaching import teach
from microcalc.training.windows import LEVELS, picture_examples

UNTRAINED = Model(Stages())
PLAIN = Planting(contrast=25, mimics=0, strays=0, speckled_share=0)


def windows_of(scene, rng):
    return picture_examples(Trace(scene.tissue, UNTRAINED), scene, rng)


def planted(seed):
    rng = np.random.default_rng(seed)
    image, items = plant(prepare(phantom(seed, 0.2, clusters=0)[0]), rng, PLAIN)
    return windows_of(Scene(prepare(image), items), rng)


def in_pixels(cells):
    return cells.repeat(8, -2).repeat(8, -1)


def real_cluster(folder, seed):
    """A source whose only label is a wide circle, with a cluster well off its middle."""
    image, (circle,) = phantom(seed, 0.1, clusters=1)
    top, left = round(circle.y_px) - 110, round(circle.x_px) - 110
    tifffile.imwrite(folder / f"{seed}.tif", image.pixels[top : top + 400, left : left + 400])
    region = Circle(200, 200, 200)
    (source,) = survey([Case(folder / f"{seed}.tif", "cluster", str(seed), 0.1, (region,))])
    return source


def test_however_a_batch_is_cut_and_turned_its_labels_lie_on_what_is_bright():
    windows, rng = planted(0), np.random.default_rng(0)
    for _ in range(6):
        pictures, maps, calcifications, _ = batch_of(windows, rng)
        bright = pictures > 3
        assert bright.sum() > 100
        assert np.mean(calcifications[bright] != ABSENT) > 0.8
        assert np.median(pictures[calcifications == PRESENT]) > 1.5
        assert np.mean(in_pixels(maps[:, :1])[bright] != ABSENT) > 0.8
        assert np.mean(maps[:, 0] == ABSENT) > 0.2


def test_a_real_regions_windows_hold_its_cluster_at_every_pixel_size(tmp_path):
    scenes = real_examples([real_cluster(tmp_path, 8)], windows_of, np.random.default_rng(0))
    assert len(scenes) == 6
    for (window,) in scenes:
        middle = np.s_[60:180, 60:180]
        assert window.picture[middle].max() == window.picture.max() > 1.2 * LEVELS
        assert window.maps[0, 15, 15] == SOMEWHERE
        assert set(window.maps[0].ravel()) <= {SOMEWHERE, UNKNOWN}
        assert window.is_real and (window.calcifications == UNKNOWN).all()


@pytest.mark.parametrize(
    ("reason", "labels"),
    [
        ("artery", [ABSENT, SOMEWHERE, ABSENT, ABSENT]),
        ("coarse", [ABSENT, ABSENT, SOMEWHERE, ABSENT]),
        ("artefact", [ABSENT, ABSENT, ABSENT, SOMEWHERE]),
        ("nothing", [ABSENT] * 4),
        ("", [ABSENT, UNKNOWN, UNKNOWN, UNKNOWN]),
    ],
)
def test_a_rejected_mark_teaches_what_its_reason_says_and_only_there(reason, labels):
    circle = Circle(200, 450, 20)
    case = Case(Path(), "partial", rejected=(circle,), remarks={circle: Remark(reason)})
    scene = Scene(prepare(phantom(0, 0.2, clusters=0)[0]), case=case)
    (window,) = windows_of(scene, np.random.default_rng(0))
    inside = window.maps[0] != UNKNOWN
    assert inside.sum() * 0.8**2 == pytest.approx(np.pi * 4**2, rel=0.25)
    assert [np.median(each[inside]) for each in window.maps] == labels


def test_a_mark_rejected_in_a_normal_image_keeps_its_label(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", phantom(0, 0.2, clusters=0)[0].pixels)
    circle = Circle(200, 450, 20)
    case = Case(tmp_path / "a.tif", "normal", "a", 0.2, (), (circle,))
    sources = survey([replace(case, remarks={circle: Remark("artery")})])
    scenes = real_examples(sources, windows_of, np.random.default_rng(0))
    assert [(window.maps[1] == SOMEWHERE).any() for (window,) in scenes] == [True] * 6


def test_the_calcifications_of_a_real_region_are_listed_and_can_be_planted_elsewhere(tmp_path):
    (source,), (lifted,) = teach([real_cluster(tmp_path, 8)], load_model().picture)
    xy = np.array([(each.x_px, each.y_px) for each in source.case.calcifications])
    assert np.count_nonzero(np.hypot(*(xy - 110).T) < 40) >= max(6, 0.9 * len(xy))

    normal, rng = prepare(phantom(1, 0.07, clusters=0)[0]), np.random.default_rng(0)
    settings = PLAIN.model_copy(update={"clusters": 2, "lifted_share": 1})
    image, items = plant(normal, rng, settings, [lifted])
    added = image.pixels - normal.image.pixels
    for item in (item for item in items if item.kind == "cluster"):
        x, y = np.rint(item.xy_px).astype(int).T
        assert item.shape == "lifted"
        assert np.median(added[y, x]) > 3 * normal.typical_noise
    assert np.mean(added != 0) < 0.005


def test_a_table_that_lists_its_calcifications_keeps_them(tmp_path):
    (once,), _ = teach([real_cluster(tmp_path, 8)], load_model().picture)
    listed = replace(once, case=replace(once.case, calcifications=once.case.calcifications[:2]))
    assert teach([listed], load_model().picture)[0] == [listed]


@pytest.mark.usefixtures("train_extra")
def test_pytorch_and_onnx_runtime_agree_on_the_shipped_network():
    import torch

    from microcalc.training.convolution import Network

    shipped, network = load_model().picture, Network().eval()
    network.adopt(shipped)
    picture = np.float32(planted(1)[0].picture[:160] / LEVELS)
    expected = network(torch.from_numpy(picture)[None, None])
    for ours, theirs in zip(shipped.logits(picture), expected, strict=True):
        np.testing.assert_allclose(ours, theirs.detach().numpy().squeeze(), atol=2e-3)
    assert network.exported() == shipped


@pytest.mark.usefixtures("train_extra")
def test_a_short_training_learns_to_find_plain_clusters_and_their_specks_in_new_tissue():
    from microcalc.training.picture import Trainer

    windows = [window for seed in range(6) for window in planted(seed)]
    network = Trainer(PictureTraining(epochs=24), np.random.default_rng(0)).train(windows, 0, 1)
    new = planted(50)
    maps, fine = map(
        np.array, zip(*(network.logits(np.float32(w.picture / LEVELS)) for w in new), strict=True)
    )
    labels, specks = np.array([w.maps[0] for w in new]), np.array([w.calcifications for w in new])
    on = [each[own == SOMEWHERE] for each, own in zip(maps[:, 0], labels, strict=True)]
    clear = np.quantile(maps[:, 0][labels == ABSENT], 0.99)
    assert np.median([each.max() for each in on if each.size]) > clear
    assert np.median(fine[specks == PRESENT]) > np.quantile(fine[specks == ABSENT], 0.99)
