"""Exports a benchmark model as a bundle, if its graphs agree with torch."""

from pathlib import Path

import onnx
from onnx import helper, numpy_helper

from rowtalk.export.models.benchmark.model import BenchmarkModel
from rowtalk.export.onnx_export.benchmark_parity import check_parity, record_example_inputs
from rowtalk.export.onnx_export.bundle_writer import check_output_directory, write_bundle
from rowtalk.export.onnx_export.graph_export import export_graph
from rowtalk.export.onnx_export.row_quantization import quantize_graph
from rowtalk.runtime.model.bundle import VOCABULARY_FILE
from rowtalk.runtime.model.graphs import CPU, Graphs, OnnxGraph
from rowtalk.runtime.model.ports import GRAPHS


def export_benchmark_bundle(model: BenchmarkModel, output_directory: Path, *, int8: bool = False) -> None:
    """`int8` makes the bundle smaller, not faster: onnxruntime expands the matrices to floats when it loads them."""
    check_output_directory(output_directory)
    stages = zip(GRAPHS, model.network.eval().get_stages(), record_example_inputs(model), strict=True)
    files = {name: export_graph(model.network, stage, inputs).SerializeToString() for name, stage, inputs in stages}
    check_parity(model, _load_graphs(files))
    if int8:
        files = {name: quantize_weights(content) for name, content in files.items()}
        check_parity(model, _load_graphs(files), is_quantized=True)
    files[VOCABULARY_FILE] = "".join(f"{word}\n" for word in model.vectors.words).encode()
    write_bundle(output_directory, model.manifest, files)


def quantize_weights(content: bytes) -> bytes:
    """Store the large matrices and embedding tables of a serialized graph as int8, with a scale for each row."""
    model = onnx.load_from_string(content)
    _split_gemm_nodes(model.graph)
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    floats = {name: array for name, array in arrays.items() if array.dtype.kind == "f"}
    matrices = {}
    for node in model.graph.node:
        if node.op_type == "Gather" and node.input[0] in floats:
            matrices[f"{node.input[0]}.table"] = floats[node.input[0]]
        elif node.op_type == "MatMul" and node.input[1] in floats:
            matrices[node.input[1]] = floats[node.input[1]].T
    quantize_graph(model, matrices, integer_products=False)
    return bytes(model.SerializeToString())


def _split_gemm_nodes(graph: onnx.GraphProto) -> None:
    """Rewrite each linear layer's Gemm as MatMul and Add, which `quantize_graph` handles. onnxruntime fuses them."""
    initializers, nodes = {tensor.name: tensor for tensor in graph.initializer}, []
    for node in graph.node:
        attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
        is_linear = node.op_type == "Gemm" and node.input[1] in initializers
        if not is_linear or attributes.get("transA") or {attributes.get("alpha", 1), attributes.get("beta", 1)} != {1}:
            nodes.append(onnx.NodeProto.FromString(node.SerializeToString()))
            continue
        (inputs, weight_name, *bias), output = node.input, node.output[0]
        weights = numpy_helper.to_array(initializers[weight_name])
        graph.initializer.append(
            numpy_helper.from_array(weights.T if attributes.get("transB") else weights, f"{output}.w")
        )
        nodes.append(helper.make_node("MatMul", [inputs, f"{output}.w"], [f"{output}.product" if bias else output]))
        if bias:
            nodes.append(helper.make_node("Add", [f"{output}.product", *bias], [output]))
    graph.ClearField("node")
    graph.node.extend(nodes)


def _load_graphs(files: dict[str, bytes]) -> Graphs:
    return Graphs(*(OnnxGraph(files[name], CPU) for name in GRAPHS))
