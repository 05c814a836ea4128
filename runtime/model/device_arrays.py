"""Keeps the arrays that pass between graphs, and between decoder steps, in an accelerator's memory."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np


class Device:
    """Runs sessions with I/O binding. `create_session` takes a serialized ONNX model."""

    def __init__(self, device_type: str, device_id: int, create_session: Callable[[bytes], Any]) -> None:
        self._address = device_type, device_id
        self._get_gather_session = cache(lambda element_type: create_session(_build_gather_model(element_type)))

    def run_session(
        self, session: Any, inputs: Mapping[str, Any], output_names: Sequence[str], host_outputs: Container[str] = ()
    ) -> list[Any]:
        """Return a numpy array for each name in `host_outputs`, and a `DeviceArray` for the others."""
        binding = session.io_binding()
        for name, array in inputs.items():
            if isinstance(array, DeviceArray):
                binding.bind_ortvalue_input(name, array.value)
            else:
                binding.bind_cpu_input(name, np.ascontiguousarray(array))
        for name in output_names:
            binding.bind_output(name, *(("cpu", 0) if name in host_outputs else self._address))
        session.run_with_iobinding(binding)
        binding.synchronize_outputs()  # each session has its own stream
        return [
            value.numpy().copy() if name in host_outputs else DeviceArray(value, self)
            for name, value in zip(output_names, binding.get_outputs(), strict=True)
        ]

    def gather_rows(self, array: DeviceArray, rows: Sequence[int], *, to_host: bool) -> Any:
        session = self._get_gather_session(array.value.element_type())
        inputs = {"array": array, "rows": np.array(rows, np.int64)}
        return self.run_session(session, inputs, ["gathered"], ["gathered"] if to_host else [])[0]


class DeviceArray:
    """A slice or a list of indices selects rows on the device. An integer index copies that one row to the host."""

    def __init__(self, value: Any, device: Device) -> None:
        self.value, self._device = value, device  # `value` is an OrtValue

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.value.shape())

    def __getitem__(self, index: int | slice | Sequence[int]) -> Any:
        if isinstance(index, int):
            return self._device.gather_rows(self, [index], to_host=True)[0]
        rows = range(self.shape[0])[index] if isinstance(index, slice) else index
        return self._device.gather_rows(self, rows, to_host=False)


def _build_gather_model(element_type: int) -> bytes:
    """Serialize a model of one Gather node. The field numbers are onnx.proto's; the runtime has no `onnx` package."""

    def encode_port(name: bytes, port_type: int) -> bytes:
        return _encode_fields((1, name), (2, _encode_fields((1, _encode_fields((1, port_type))))))

    int64_type = 7
    graph = _encode_fields(
        (1, _encode_fields((1, b"array"), (1, b"rows"), (2, b"gathered"), (4, b"Gather"))),  # node
        (2, b"gather"),  # name
        (11, encode_port(b"array", element_type)),  # inputs
        (11, encode_port(b"rows", int64_type)),
        (12, encode_port(b"gathered", element_type)),  # output
    )
    return _encode_fields((1, 8), (7, graph), (8, _encode_fields((2, 13))))  # IR version 8, operator set 13


def _encode_fields(*fields: tuple[int, int | bytes]) -> bytes:
    """Encode a protobuf message whose integers and lengths are all below 128, and so take one byte each."""
    return b"".join(
        bytes((number << 3, value)) if isinstance(value, int) else bytes((number << 3 | 2, len(value))) + value
        for number, value in fields
    )
