"""The picture network in PyTorch, which only its training needs, and its ONNX form."""

from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from microcalc.models.picture import MAPS, PictureNetwork

# Channels, stride and dilation of each 3 x 3 layer. Together they see about 21 mm.
_EARLY = ((24, 2, 1),)
_LATE = (40, 2, 1), (40, 1, 1), (56, 2, 1), (56, 1, 1), (56, 1, 2), (56, 1, 2)
_FIRST_CHANNELS = 16
_RARE = -5.0
_OPSET, _IR_VERSION = 17, 8


class Network(nn.Module):
    """Gives the maps and, from the early layers alone, finer ones that only speed up learning."""

    def __init__(self) -> None:
        super().__init__()
        first = nn.Conv2d(1, _FIRST_CHANNELS, 6, stride=2, padding=2)
        self.early = nn.Sequential(first, nn.ReLU(True), *_layers(_FIRST_CHANNELS, _EARLY))
        self.late = nn.Sequential(
            *_layers(_EARLY[-1][0], _LATE),
            _rare(nn.Conv2d(_LATE[-1][0], 4 * len(MAPS), 1)),
            nn.PixelShuffle(2),
        )
        self.parts = _rare(nn.Linear(_EARLY[-1][0], len(MAPS)))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        early = self.early(pictures)
        # A 1 x 1 convolution would hand back its gradient in a memory layout that is far slower.
        return self.late(early), self.parts(early.movedim(1, -1)).movedim(-1, 1)

    def adopt(self, trained: PictureNetwork) -> None:
        stored = onnx.load_from_string(trained.graph).graph.initializer
        weights = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in stored}
        self.load_state_dict(self.state_dict() | weights)

    def exported(self) -> PictureNetwork:
        """Built by hand, as PyTorch's exporter writes the paths of this machine into the file."""
        nodes, weights, signal = [], [], "picture"
        for name, layer in self.named_modules():
            if name.startswith(("early.", "late.")):
                own = {f"{name}.{key}": t for key, t in layer.state_dict().items() if t.ndim}
                kind, attributes = _operator(layer)
                nodes.append(helper.make_node(kind, [signal, *own], [name], **attributes))
                weights += [numpy_helper.from_array(t.numpy(), key) for key, t in own.items()]
                signal = name
        ends = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, count, None, None])]
            for name, count in (("picture", 1), (signal, len(MAPS)))
        )
        graph = helper.make_graph(nodes, "picture network", next(ends), next(ends), weights)
        versions = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=_IR_VERSION)
        return PictureNetwork(model.SerializeToString())


def _layers(inputs: int, plan: tuple[tuple[int, int, int], ...]) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for outputs, stride, dilation in plan:
        convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
        layers += convolution, nn.BatchNorm2d(outputs), nn.ReLU(True)
        inputs = outputs
    return layers


def _rare(head: nn.Conv2d | nn.Linear) -> nn.Module:
    head.bias = nn.Parameter(torch.full([len(head.weight)], _RARE))
    return head


def _operator(layer: nn.Module) -> tuple[str, dict[str, Any]]:
    if isinstance(layer, nn.Conv2d):
        geometry = {"strides": layer.stride, "dilations": layer.dilation, "pads": 2 * layer.padding}
        return "Conv", {"kernel_shape": layer.kernel_size, **geometry}
    if isinstance(layer, nn.BatchNorm2d):
        return "BatchNormalization", {"epsilon": layer.eps}
    if isinstance(layer, nn.PixelShuffle):
        return "DepthToSpace", {"blocksize": layer.upscale_factor, "mode": "CRD"}
    return "Relu", {}
