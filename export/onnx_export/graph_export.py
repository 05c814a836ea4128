"""Exports one stage of a network as an ONNX graph."""

import logging
import warnings
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from rowtalk.export.models.stage import Stage
from rowtalk.runtime.model.ports import Arrays

_OPSET_VERSION = 23


class _StageModule(nn.Module):
    def __init__(self, network: nn.Module, stage: Stage) -> None:
        super().__init__()
        self.network, self.stage = network, stage

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.stage.run(*inputs).values())


def export_graph(network: nn.Module, stage: Stage, example: Arrays) -> onnx.ModelProto:
    """No dynamic axis of `example` may have size 1: the exporter would make it static."""
    inputs = tuple(torch.tensor(example[name]) for name in stage.inputs)
    dynamic_axes = tuple({index: axis for index, axis in enumerate(axes) if axis} for axes in stage.inputs.values())
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _StageModule(network, stage).eval(),
            inputs,
            input_names=list(stage.inputs),
            output_names=list(stage.run(*inputs)),
            dynamic_shapes=(dynamic_axes,),
            opset_version=_OPSET_VERSION,
            external_data=False,
            verbose=False,
        )
    assert program
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")  # they hold absolute paths of source files
    return model
