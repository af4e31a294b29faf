"""The picture network's training, and its way from PyTorch to ONNX Runtime and back."""

import numpy as np
import pytest

from microcalc import load_model
from microcalc.detection import Trace
from microcalc.detection.prepare import prepare
from microcalc.simulation import Planting, phantom, plant
from microcalc.training.config import PictureTraining
from microcalc.training.scenes import Scene
from microcalc.training.windows import BITS, FRINGE, LEVELS, picture_examples


def windows(seed):
    rng = np.random.default_rng(seed)
    tissue = prepare(phantom(seed, 0.2, clusters=0)[0])
    image, planted = plant(tissue, rng, Planting(contrast=25, mimics=0, strays=0, speckled_share=0))
    scene = Scene(prepare(image), planted)
    return picture_examples(Trace(scene.tissue, load_model()), scene, rng)


def test_a_windows_labels_lie_on_what_is_bright_in_it():
    pictures, parts, clusters = windows(0)
    bright = pictures > 2 * LEVELS
    assert bright.sum() > 500
    assert (parts.repeat(4, 1).repeat(4, 2)[bright] & BITS["cluster"]).mean() > 0.8
    assert (clusters.repeat(8, 1).repeat(8, 2)[bright] > 0).mean() > 0.8
    assert (clusters == 0).mean() > 0.3


@pytest.mark.usefixtures("train_extra")
def test_pytorch_and_onnx_runtime_agree_on_the_shipped_network():
    import torch

    from microcalc.training.convolution import Network

    shipped, network = load_model().picture, Network().eval()
    network.adopt(shipped)
    picture = np.float32(windows(1).pictures[0, :160] / LEVELS)
    expected = network(torch.from_numpy(picture)[None, None])[0][0].detach().numpy()
    np.testing.assert_allclose(shipped.logits(picture), expected, atol=1e-3)
    assert network.exported() == shipped


@pytest.mark.usefixtures("train_extra")
def test_a_short_training_learns_to_find_plain_clusters_in_new_tissue():
    from microcalc.training.picture import train_picture

    scenes = [windows(seed) for seed in range(6)]
    network = train_picture(scenes, PictureTraining(epochs=16), np.random.default_rng(0))
    pictures, _, clusters = windows(50)
    maps = np.array([network.logits(np.float32(picture / LEVELS))[0] for picture in pictures])
    on = [each[(own > 0) & (own < FRINGE)] for each, own in zip(maps, clusters, strict=True)]
    assert np.median([each.max() for each in on if each.size]) > np.quantile(
        maps[clusters == 0], 0.99
    )
