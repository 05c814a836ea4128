"""Stores weight matrices as int8, in standard ONNX operators that every provider can load.

Each row of a product's input is scaled by its own maximum, so a result does not depend on the rest of the batch.
onnxruntime's CPU provider fuses the QuantizeLinear, DequantizeLinear and MatMul nodes into one integer product.
"""

from collections.abc import Callable, Mapping

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

CODES_SUFFIX, SCALES_SUFFIX = ".codes", ".scales"
_MIN_ELEMENTS = 32_768
_MAX_PRODUCT_CODE = 63  # with 7 bits, AVX2's 16-bit intermediate sums cannot saturate, and x86 agrees with ARM
_MAX_CODE = 127
_CONSTANTS: dict[str, NDArray[np.generic]] = {
    "quantization.scale": np.array(1 / _MAX_CODE, np.float32),
    "quantization.zero_point": np.array(128, np.uint8),
    "quantization.last_axis": np.array([-1], np.int64),
    "quantization.epsilon": np.array(1e-6, np.float32),
}

type Floats = NDArray[np.float32]


def quantize_graph(model: onnx.ModelProto, parameters: Mapping[str, Floats], *, integer_products: bool) -> None:
    """Rewrite `model` in place. Without `integer_products`, weights are expanded to floats when the graph loads.

    The initializers of a matrix are named after its entry in `parameters`, so `read_quantized_parameters` finds them.
    """
    graph = model.graph
    initializers = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    added: dict[str, NDArray[np.generic]] = dict(_CONSTANTS)
    nodes: list[onnx.NodeProto] = []

    def add_node(operator: str, *inputs: str, output: str = "", **attributes: int) -> str:
        nodes.append(helper.make_node(operator, inputs, [output or f"quantization.{len(nodes)}"], **attributes))  # type: ignore[arg-type]
        return str(nodes[-1].output[0])

    def store_matrix(name: str, max_code: int, *, transpose: bool) -> tuple[str, str]:
        scales = np.abs(parameters[name]).max(1).clip(min=1e-12) / max_code
        codes = np.round(parameters[name] / scales[:, None]).astype(np.int8)
        added[name + CODES_SUFFIX], added[name + SCALES_SUFFIX] = (
            (codes.T, scales) if transpose else (codes, scales[:, None])
        )
        return name + CODES_SUFFIX, name + SCALES_SUFFIX

    for node in graph.node:
        if node.op_type == "Gather" and (name := _find_parameter(initializers.get(node.input[0]), parameters)):
            codes, scales = (
                add_node("Gather", part, node.input[1]) for part in store_matrix(name, _MAX_CODE, transpose=False)
            )
            add_node("Mul", add_node("Cast", codes, to=onnx.TensorProto.FLOAT), scales, output=node.output[0])
        elif node.op_type == "MatMul" and (name := _find_parameter(initializers.get(node.input[1]), parameters, True)):
            codes, scales = store_matrix(name, _MAX_PRODUCT_CODE if integer_products else _MAX_CODE, transpose=True)
            if integer_products:
                _add_integer_product(add_node, node, add_node("DequantizeLinear", codes, scales, axis=1))
            else:
                weights = add_node("Mul", add_node("Cast", codes, to=onnx.TensorProto.FLOAT), scales)
                add_node("MatMul", node.input[0], weights, output=node.output[0])
        else:
            nodes.append(onnx.NodeProto.FromString(node.SerializeToString()))
    used = {name for node in nodes for name in node.input}
    for field in ("node", "initializer", "value_info"):
        graph.ClearField(field)
    graph.node.extend(nodes)
    graph.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in (initializers | added).items() if name in used
    )


def read_quantized_parameters(model: onnx.ModelProto) -> dict[str, Floats]:
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    parameters = {}
    for name in (name.removesuffix(CODES_SUFFIX) for name in arrays if name.endswith(CODES_SUFFIX)):
        codes, scales = arrays[name + CODES_SUFFIX], arrays[name + SCALES_SUFFIX]
        parameters[name] = (codes * scales).T if scales.ndim == 1 else codes * scales
    return parameters


def _add_integer_product(add_node: Callable[..., str], product: onnx.NodeProto, weights: str) -> None:
    scale, zero_point, last_axis, epsilon = _CONSTANTS
    maxima = add_node("Add", add_node("ReduceMax", add_node("Abs", product.input[0]), last_axis), epsilon)
    codes = add_node("QuantizeLinear", add_node("Div", product.input[0], maxima), scale, zero_point)
    scaled = add_node("MatMul", add_node("DequantizeLinear", codes, scale, zero_point), weights)
    add_node("Mul", scaled, maxima, output=product.output[0])


def _find_parameter(array: Floats | None, parameters: Mapping[str, Floats], is_transposed: bool = False) -> str | None:
    if array is None or array.ndim != 2 or array.size < _MIN_ELEMENTS:
        return None
    array = array.T if is_transposed else array
    return next((name for name, values in parameters.items() if np.array_equal(values, array)), None)
