"""Training the picture network. This needs the `train` extra."""

import logging
import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from microcalc.models.picture import MAPS, PictureNetwork
from microcalc.records import Array
from microcalc.training.config import PictureTraining
from microcalc.training.convolution import Network
from microcalc.training.windows import FRINGE, LEVELS, UNKNOWN, Windows

log = logging.getLogger("microcalc")

_BATCH, _AVERAGED_BATCHES = 10, 50
_WARM_UP, _MOMENTUM, _WEIGHT_DECAY = 0.03, 0.95, 0.01
_ADAM_SHARE = 0.3
_GOING_ON_SHARE = 0.15
_GAIN_SPREAD = 0.07
_ALWAYS_KNOWN = torch.tensor([name == "foreign" for name in MAPS])[:, None, None]
_LOSS_WEIGHTS = 1.0, 2.0, 24.0, 8.0
"""Of missed clusters, false ones, the maps of other findings, and the early layers' maps."""


def train_picture(
    scenes: Sequence[Windows],
    settings: PictureTraining,
    rng: Generator,
    start: PictureNetwork | None = None,
) -> PictureNetwork:
    with torch.random.fork_rng():
        torch.manual_seed(int(rng.integers(2**32)))
        network = Network()
    highest_rate = settings.learning_rate
    if start:
        network.adopt(start)
        highest_rate *= _GOING_ON_SHARE
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = {p: torch.zeros_like(p) for p in network.parameters() if p.shape[2:] == (3, 3)}
    adam = torch.optim.Adam(p for p in network.parameters() if p not in kernels)

    windows = [window for scene in scenes for window in zip(*scene, strict=True)]
    batches = math.ceil(len(windows) / _BATCH)
    steps = settings.epochs * batches
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            # The means that are kept must be those of the last weights, however short the training.
            layer.momentum = 1 / min(_AVERAGED_BATCHES, math.ceil(steps / 10))
    for epoch in range(settings.epochs):
        log.info("Epoch %d of %d", epoch + 1, settings.epochs)
        order = np.array_split(rng.permutation(len(windows)), batches)
        for step, chosen in enumerate(order, epoch * batches + 1):
            rate = highest_rate * min(step / steps / _WARM_UP, 1.01 - step / steps)
            network.zero_grad()
            _loss(network, *_varied([windows[i] for i in chosen], rng)).backward()  # type: ignore[no-untyped-call]
            adam.param_groups[0]["lr"] = _ADAM_SHARE * rate
            adam.step()
            _muon_step(kernels, rate)
    return network.exported()


def _varied(windows: list[tuple[Array, ...]], rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
    """One batch: turned, mirrored and made a little brighter or fainter at random."""
    turns, step = int(rng.integers(4)), rng.choice([-1, 1])
    pictures, parts, clusters = (
        torch.from_numpy(np.rot90(np.stack(arrays), turns, (1, 2))[:, None, ::step].copy())
        for arrays in zip(*windows, strict=True)
    )
    gains = rng.lognormal(0, _GAIN_SPREAD, (len(windows), 1, 1, 1)) / LEVELS
    return pictures * torch.from_numpy(gains).float(), parts, clusters


def _loss(network: Network, pictures: Tensor, parts: Tensor, clusters: Tensor) -> Tensor:
    maps, early = network(pictures.to(memory_format=torch.channels_last))
    # A cluster has to be seen somewhere on it, and nothing may be seen far from all of them.
    cells = maps[:, 0].flatten(1).clamp(-40, 40).exp()
    odds = torch.zeros(len(cells), FRINGE + 1).scatter_add(1, clusters.flatten(1).long(), cells)
    on, clear = odds[:, 1:FRINGE], odds[:, 0]
    missed, false = torch.log1p(1 / on[on > 0]).sum() / len(on), torch.log1p(clear).mean()

    there = (parts >> torch.arange(len(MAPS), dtype=torch.uint8)[:, None, None] & 1).float()
    # What a normal image has of its own may be an artery or coarse, but is hardly ever foreign.
    known = ((parts < UNKNOWN) | _ALWAYS_KNOWN).float()
    cross_entropy = functional.binary_cross_entropy_with_logits
    coarser = functional.max_pool2d(there[:, 1:], 2), functional.avg_pool2d(known[:, 1:], 2)
    others = cross_entropy(maps[:, 1:], *coarser)
    losses = torch.stack([missed, false, others, cross_entropy(early, there, known)])
    return losses @ torch.tensor(_LOSS_WEIGHTS)


@torch.no_grad()
def _muon_step(momenta: dict[torch.nn.Parameter, Tensor], rate: float) -> None:
    """Muon (K. Jordan and others, 2024): step along the momentum with its singular values levelled.

    PyTorch's own takes no convolutions, and works in bfloat16, which is slow on many processors.
    """
    for weights, momentum in momenta.items():
        assert weights.grad is not None
        momentum.lerp_(weights.grad, 1 - _MOMENTUM)
        step = weights.grad.lerp(momentum, _MOMENTUM).flatten(1)
        step /= step.norm() + 1e-12
        for _ in range(5):
            gram = step @ step.T
            step = 3.4445 * step + (2.0315 * gram @ gram - 4.775 * gram) @ step
        weights.mul_(1 - rate * _WEIGHT_DECAY).sub_(step.reshape(weights.shape), alpha=rate)
