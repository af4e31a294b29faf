"""The picture network in PyTorch, which only its training needs, and its ONNX form."""

import operator
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, fx, nn

from microcalc.models.picture import MAPS, PictureNetwork

Layers = tuple[tuple[int, int, int], ...]
"""Channels, stride and dilation of each 3 x 3 layer."""

# They work at 0.2 mm, at 0.4 mm, and at 0.8 to 1.6 mm. Together they see about 19 mm.
_FINE: Layers = ((16, 1, 1),)
_MIDDLE: Layers = ((32, 2, 1),)
_WIDE: Layers = (48, 2, 1), (48, 1, 1), (48, 1, 2), (64, 2, 1), (64, 1, 1), (64, 1, 2)
_FINE_CHANNELS = 16
_RARE = -5.0
_OPSET, _IR_VERSION = 17, 8


class Network(nn.Module):
    """Gives the `MAPS` in cells of 0.8 mm, and a map of single calcifications at 0.1 mm."""

    def __init__(self) -> None:
        super().__init__()
        first = nn.Conv2d(1, _FINE_CHANNELS, 6, stride=2, padding=2)
        middle, wide = _MIDDLE[-1][0], _WIDE[-1][0]
        self.fine = nn.Sequential(first, nn.ReLU(True), *_layers(_FINE_CHANNELS, _FINE))
        self.middle = nn.Sequential(*_layers(_FINE_CHANNELS, _MIDDLE))
        self.wide = nn.Sequential(*_layers(middle, _WIDE))
        self.maps = _head(wide, len(MAPS), 2)
        self.around = nn.Sequential(nn.Conv2d(wide, middle, 1), nn.Upsample(scale_factor=4))
        self.calcifications = nn.Sequential(
            nn.ReLU(True), *_layers(middle, ((middle, 1, 1),)), *_head(middle, 1, 4)
        )

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        middle = self.middle(self.fine(picture))
        wide = self.wide(middle)
        return self.maps(wide), self.calcifications(middle + self.around(wide))

    def adopt(self, trained: PictureNetwork) -> None:
        stored = onnx.load_from_string(trained.graph).graph.initializer
        weights = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in stored}
        own = self.state_dict()
        self.load_state_dict(own | {key: weights[key] for key in own if own[key].ndim})

    def exported(self) -> PictureNetwork:
        """Built by hand, as PyTorch's exporter writes the paths of this machine into the file."""
        picture, *steps, output = fx.symbolic_trace(self).graph.nodes
        nodes, weights = [], dict[str, Tensor]()
        for step in steps:
            layer = operator.add if step.target is operator.add else self.get_submodule(step.target)
            kind, tensors, attributes = _operator(layer)
            own = {f"{step.target}.{key}": t for key, t in tensors.items() if t.ndim}
            inputs = [each.name for each in step.args] + [""] * (kind == "Resize") + [*own]
            nodes.append(helper.make_node(kind, inputs, [step.name], **attributes))
            weights |= own
        first, *ends = (
            helper.make_tensor_value_info(end.name, onnx.TensorProto.FLOAT, [1, None, None, None])
            for end in (picture, *output.args[0])
        )
        stored = [numpy_helper.from_array(t.numpy(), key) for key, t in weights.items()]
        graph = helper.make_graph(nodes, "picture network", [first], ends, stored)
        versions = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=_IR_VERSION)
        return PictureNetwork(model.SerializeToString())


def _layers(inputs: int, plan: Layers) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for outputs, stride, dilation in plan:
        convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
        layers += convolution, nn.BatchNorm2d(outputs), nn.ReLU(True)
        inputs = outputs
    return layers


def _head(inputs: int, maps: int, zoom: int) -> nn.Sequential:
    """Maps with cells `zoom` times finer than its input's, which start out saying no."""
    last = nn.Conv2d(inputs, maps * zoom**2, 1)
    last.bias = nn.Parameter(torch.full([len(last.weight)], _RARE))
    return nn.Sequential(last, nn.PixelShuffle(zoom))


def _operator(layer: object) -> tuple[str, dict[str, Tensor], dict[str, Any]]:
    """Its name in ONNX, its weights and its attributes."""
    match layer:
        case nn.Conv2d():
            steps = {"strides": layer.stride, "dilations": layer.dilation}
            return "Conv", layer.state_dict(), steps | {"pads": 2 * layer.padding}
        case nn.BatchNorm2d():
            return "BatchNormalization", layer.state_dict(), {"epsilon": layer.eps}
        case nn.ReLU():
            return "Relu", {}, {}
        case nn.PixelShuffle():
            return "DepthToSpace", {}, {"blocksize": layer.upscale_factor, "mode": "CRD"}
        case nn.Upsample():
            scales = torch.tensor([1, 1, layer.scale_factor, layer.scale_factor])
            rounding = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return "Resize", {"scales": scales}, rounding
        case operator.add:
            return "Add", {}, {}
    raise TypeError(f"{layer} has no form in ONNX here")
