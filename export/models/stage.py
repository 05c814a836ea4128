"""A part of a network that exports as one ONNX graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from rowtalk.runtime.model.ports import Arrays


class Stage(NamedTuple):
    inputs: Mapping[str, tuple[str, ...]]  # each port's leading axes; a dynamic axis has a name, a static one ""
    run: Callable[..., dict[str, Tensor]]  # takes the inputs in their order


class EagerGraph:
    """Runs a stage in torch, with the interface of an onnxruntime graph."""

    def __init__(self, stage: Stage, network: nn.Module) -> None:
        self._run = stage.run
        self._device = next(network.parameters()).device
        self.inputs: Sequence[str] = list(stage.inputs)

    def __call__(self, arrays: dict[str, Any], *, explain: bool = False) -> Arrays:
        with torch.inference_mode():
            outputs = self._run(*(torch.as_tensor(arrays[name], device=self._device) for name in self.inputs))
        return {name: tensor.detach().cpu().numpy() for name, tensor in outputs.items()}
