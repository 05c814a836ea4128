"""The three graphs on onnxruntime, and the choice of execution provider."""

import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cache, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.bundle import Bundle, BundleError
from rowtalk.runtime.model.device_arrays import Device
from rowtalk.runtime.model.ports import Arrays

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, at the first import

import onnxruntime

CPU, CUDA, TENSORRT = "CPUExecutionProvider", "CUDAExecutionProvider", "TensorrtExecutionProvider"
DEVICE_TYPES = {CUDA: "cuda", TENSORRT: "cuda"}  # the providers whose arrays stay on the device
_SLOWER_FUSIONS = ["SkipLayerNormFusion"]  # than the two operators that it replaces
_EXPLANATION_PORTS = (ports.ATTENTION, ports.GATES)
_HOST_PORTS = (ports.ENCODED, ports.SYMBOL_SCORES, ports.SLOT_SCORES, *_EXPLANATION_PORTS)  # Python reads them whole


def stack_arrays(examples: Sequence[Arrays]) -> Arrays:
    """Add the batch axis, and pad every other axis with zeros."""
    if len(examples) == 1:
        return {name: array[None] for name, array in examples[0].items()}
    batch = {}
    for name, first in examples[0].items():
        arrays = [example[name] for example in examples]
        shape = map(max, zip(*(array.shape for array in arrays), strict=True))
        padded = batch[name] = np.zeros((len(arrays), *shape), first.dtype)
        for row, array in zip(padded, arrays, strict=True):
            row[tuple(map(slice, array.shape))] = array
    return batch


class Graph(Protocol):
    inputs: Sequence[str]

    def __call__(self, arrays: dict[str, Any], *, explain: bool = False) -> Arrays:
        """Takes the inputs that it needs from `arrays`."""


class Graphs(NamedTuple):
    encoder: Graph
    memory_update: Graph
    decoder_step: Graph


class OnnxGraph:
    """`provider` is a result of `choose_provider`."""

    def __init__(self, content: bytes, provider: str) -> None:
        self.session = _create_session(content, provider)
        name, device_id = _split_provider(provider)
        device_type = DEVICE_TYPES.get(name)
        create_session = partial(_create_session, provider=provider)
        self._device = Device(device_type, device_id, create_session) if device_type else None
        self.inputs: Sequence[str] = [port.name for port in self.session.get_inputs()]
        self._all_outputs = [port.name for port in self.session.get_outputs()]
        self._plain_outputs = [name for name in self._all_outputs if name not in _EXPLANATION_PORTS]

    def __call__(self, arrays: dict[str, Any], *, explain: bool = False) -> Arrays:
        names = self._all_outputs if explain else self._plain_outputs
        inputs = {name: arrays[name] for name in self.inputs}
        if self._device:
            return dict(zip(names, self._device.run_session(self.session, inputs, names, _HOST_PORTS), strict=True))
        return dict(zip(names, self.session.run(names, inputs), strict=True))


def load_graphs(bundle: Bundle, provider: str) -> Graphs:
    graphs = []
    for name in ports.GRAPHS:
        content = bundle.read_file(name)
        try:
            graph = OnnxGraph(content, provider)
        except Exception as error:  # onnxruntime's errors share no narrower base
            cause = str(error).strip().partition("\n")[0]
            raise BundleError(bundle.directory, f"{provider} cannot load {name}: {cause}") from error
        if graph.session.get_providers()[0] != _split_provider(provider)[0]:
            raise RowtalkError(f"{provider} is installed but did not start; check its driver and libraries.")
        graphs.append(graph)
    return Graphs(*graphs)


def choose_provider(requested: str | None) -> str:
    """Return the full name of a provider such as "cuda" or "cuda:1", with its device id if it has one.

    The default is the CPU: a turn is a dozen small calls, and each would pay a GPU's launch latency.
    """
    short_name, separator, device_id = (requested or CPU).partition(":")
    available: list[str] = onnxruntime.get_available_providers()
    for name in available:
        if short_name.lower() in (name.lower(), name.lower().removesuffix("executionprovider")):
            if separator and name not in DEVICE_TYPES:
                raise RowtalkError(f"{name} takes no device id; only CUDA and TensorRT do.")
            if separator and not (device_id.isascii() and device_id.isdigit() and len(device_id) <= 3):
                raise RowtalkError(f"The device id in {requested!r} must be an integer from 0, as in cuda:1.")
            return name + separator + device_id
    raise RowtalkError(f"This onnxruntime has no provider {short_name!r}; it has {', '.join(available)}.")


def _split_provider(provider: str) -> tuple[str, int]:
    name, _, device_id = provider.partition(":")
    return name, int(device_id or 0)


def _create_session(content: bytes, provider: str) -> Any:
    options = onnxruntime.SessionOptions()
    # One thread is fastest at this size, and leaves none to spin or to warn about the CPU set.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would keep a plan for every input shape
    name, device_id = _split_provider(provider)
    providers: list[tuple[str, dict[str, int]]] = [(name, {})]
    if name in (CUDA, TENSORRT):
        _preload_cuda_libraries()
        # TF32 rounds the inputs of a product to 10 bits of mantissa, so replies could differ from the CPU's.
        providers = [(CUDA, {"device_id": device_id, "use_tf32": 0})]
        if name == TENSORRT:  # CUDA runs the nodes that TensorRT does not support
            providers.insert(0, (TENSORRT, {"device_id": device_id}))
    return onnxruntime.InferenceSession(
        content, options, providers, enable_fallback=False, disabled_optimizers=_SLOWER_FUSIONS
    )


@cache
def _preload_cuda_libraries() -> None:
    """The loader does not search the packages that onnxruntime-gpu's `cuda` and `cudnn` extras install."""
    with redirect_stdout(sys.stderr):  # it prints its warnings, and stdout may carry the line protocol
        onnxruntime.preload_dlls()
