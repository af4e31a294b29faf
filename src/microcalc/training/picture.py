"""Training the picture network. This needs the `train` extra."""

import logging
import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from microcalc.models.picture import PictureNetwork
from microcalc.training.batches import Batch, batch_of
from microcalc.training.config import PictureTraining
from microcalc.training.convolution import Network
from microcalc.training.labels import ABSENT, PRESENT, SOMEWHERE
from microcalc.training.windows import Window

log = logging.getLogger("microcalc")

_BATCH, _AVERAGED_BATCHES = 16, 50
_WARM_UP, _MOMENTUM, _WEIGHT_DECAY = 0.03, 0.95, 0.03
_ADAM_SHARE = 0.3
_GOING_ON_SHARE = 0.15
_WRONG_YES, _WRONG_NO = (0.01, 0.08), (0.003, 0.02)
"""How often a label is wrong, if it is planted and if it is real. Some lesions cannot be seen, and
some tissue holds calcium. A network that is sure of such a case is not pressed further."""
_LOG_CELLS = (0.0, 2.5, 1.0, 1.0)
"""For each map, the logarithm of the number of cells that a real finding should at least fill."""
_LOSS_WEIGHTS = 1.0, 1.5, 40.0, 80.0
"""Of missed findings, false clusters, the maps of other findings, and that of calcifications."""


class Trainer:
    """Trains in rounds, each on its own windows. The learning rate falls to 0 over all of them."""

    def __init__(
        self, settings: PictureTraining, rng: Generator, start: PictureNetwork | None = None
    ) -> None:
        with torch.random.fork_rng():
            torch.manual_seed(int(rng.integers(2**32)))
            self._network = network = Network()
        self._epochs, self._rate, self._rng = settings.epochs, settings.learning_rate, rng
        if start:
            network.adopt(start)
            self._rate *= _GOING_ON_SHARE
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._momenta = {
            p: torch.zeros_like(p) for p in network.parameters() if p.shape[2:] == (3, 3)
        }
        self._adam = torch.optim.Adam(p for p in network.parameters() if p not in self._momenta)

    def train(self, windows: Sequence[Window], first: float, last: float) -> PictureNetwork:
        """One round, which takes the training from the share `first` of its course to `last`."""
        batches = math.ceil(len(windows) / _BATCH)
        progress = np.linspace(first, last, self._epochs * batches + 1)[1:]
        for layer in self._network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                # The means that are kept must be the last weights', however short the training.
                layer.momentum = 1 / min(_AVERAGED_BATCHES, math.ceil(len(progress) / 10))
        for epoch, shares in enumerate(progress.reshape(self._epochs, -1).tolist(), 1):
            log.info("Epoch %d of %d, on %d windows", epoch, self._epochs, len(windows))
            order = np.array_split(self._rng.permutation(len(windows)), batches)
            for share, chosen in zip(shares, order, strict=True):
                rate = self._rate * min(share / _WARM_UP, 1.01 - share)
                self._step(batch_of([windows[i] for i in chosen], self._rng), rate)
        return self._network.exported()

    def _step(self, batch: Batch, rate: float) -> None:
        self._network.zero_grad()
        _loss(self._network, *map(torch.as_tensor, batch)).backward()  # type: ignore[no-untyped-call]
        self._adam.param_groups[0]["lr"] = _ADAM_SHARE * rate
        self._adam.step()
        _muon_step(self._momenta, rate)


def _loss(network: Network, pictures: Tensor, known: Tensor, fine: Tensor, real: Tensor) -> Tensor:
    # A processor that has to imitate bfloat16 is slower with it.
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        maps, calcifications = network(pictures.to(memory_format=torch.channels_last))
    maps = maps.float()
    wrong_yes, wrong_no = (torch.tensor(each)[real.long()] for each in (_WRONG_YES, _WRONG_NO))
    somewhere = known == SOMEWHERE
    found = _pooled(maps, somewhere) - torch.tensor(_LOG_CELLS)
    missed = _surprise(found, wrong_yes[:, None]) * somewhere.flatten(2).any(2)
    false = _surprise(-_pooled(maps[:, 0], known[:, 0] == ABSENT), wrong_no)
    cell_by_cell = _each_cell(maps[:, 1:], known[:, 1:]), _each_cell(calcifications.float(), fine)
    losses = torch.stack([missed.sum(1).mean(), false.mean(), *cell_by_cell])
    return losses @ torch.tensor(_LOSS_WEIGHTS)


def _pooled(logits: Tensor, cells: Tensor) -> Tensor:
    """The log-odds that any of these cells holds the thing."""
    return logits.masked_fill(~cells, -50).logsumexp((-2, -1))


def _surprise(logits: Tensor, wrong: Tensor) -> Tensor:
    """Cross-entropy against a yes that is wrong with this probability."""
    return -torch.log(wrong + (1 - wrong) * logits.sigmoid())


def _each_cell(logits: Tensor, labels: Tensor) -> Tensor:
    is_there, is_known = (labels == PRESENT).float(), (labels <= PRESENT).float()
    return functional.binary_cross_entropy_with_logits(logits, is_there, is_known)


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
