"""Exports a query network as a bundle, and restores the network from one."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from rowtalk.export.models.query.network import QueryNetwork
from rowtalk.export.models.stage import EagerGraph
from rowtalk.export.onnx_export.bundle_writer import write_bundle
from rowtalk.export.onnx_export.graph_export import export_graph
from rowtalk.export.onnx_export.row_quantization import quantize_graph, read_quantized_parameters
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.features.feature_ids import FEATURE_COUNT, FEATURE_IDS, FEATURES_PER_SLOT, RELATION_COUNT
from rowtalk.runtime.features.symbols import SYMBOLS
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.bundle import VOCABULARY_FILE, Bundle
from rowtalk.runtime.model.graphs import CPU, OnnxGraph
from rowtalk.runtime.model.manifest import Calibration, QueryManifest
from rowtalk.runtime.model.ports import GRAPHS, Arrays

WEIGHTS_FILE = "weights.npz"  # the parameters that the graphs do not hold as int8 matrices; only training reads it
_FLOAT_TOLERANCE = 2e-3
_MAX_INT8_ERROR = 0.15  # of a graph's main output, relative to its norm
_TRACED_SIZES = (3, 17, 5, 2)  # batch, slots or tokens, history or steps, hypotheses
_CHECKED_SIZES = ((1, 12, 1, 1), (2, 150, 40, 4))


def export_query_bundle(
    network: QueryNetwork, vocabulary: Sequence[str], training: dict[str, object], output_directory: Path
) -> None:
    """Write an uncalibrated bundle, unless a graph disagrees with torch at sizes other than the traced ones."""
    network.eval()
    parameters = {name: value.detach().numpy() for name, value in network.named_parameters()}
    unstored = dict(parameters)
    files = {VOCABULARY_FILE: "".join(f"{token}\n" for token in vocabulary).encode()}
    stages = network.get_stages()
    checks = zip(*(_generate_inputs(network, *sizes) for sizes in _CHECKED_SIZES), strict=True)
    for name, stage, traced, checked in zip(
        GRAPHS, stages, _generate_inputs(network, *_TRACED_SIZES), checks, strict=True
    ):
        model, eager = export_graph(network, stage, traced), EagerGraph(stage, network)
        float_graph = OnnxGraph(model.SerializeToString(), CPU)
        # The decoder multiplies single rows, where quantizing the input costs what the integer product saves.
        quantize_graph(model, parameters, integer_products=name != ports.DECODER_STEP)
        files[name] = model.SerializeToString()
        for inputs in checked:
            _check_parity(name, eager(inputs), float_graph(inputs, explain=True), OnnxGraph(files[name], CPU)(inputs))
        for stored_name in read_quantized_parameters(model):
            unstored.pop(stored_name)
    weights = io.BytesIO()
    np.savez_compressed(
        weights, allow_pickle=False, **{name: value.astype(np.float16) for name, value in unstored.items()}
    )
    files[WEIGHTS_FILE] = weights.getvalue()
    write_bundle(
        output_directory, QueryManifest(network.config, SYMBOLS, (*FEATURE_IDS,), Calibration(), training), files
    )


def load_query_network(bundle: Bundle) -> QueryNetwork:
    with np.load(io.BytesIO(bundle.read_file(WEIGHTS_FILE))) as stored:
        parameters = dict(stored)
    for name in GRAPHS:
        parameters |= read_quantized_parameters(onnx.load_from_string(bundle.read_file(name)))
    network = QueryNetwork(bundle.decode_manifest(QueryManifest).network)
    network.load_state_dict({name: torch.tensor(value) for name, value in parameters.items()})
    return network.eval()


def _check_parity(graph_name: str, expected: Arrays, float_outputs: Arrays, int8_outputs: Arrays) -> None:
    for port, values in expected.items():
        actual = float_outputs[port]
        if actual.shape != values.shape or not np.allclose(actual, values, _FLOAT_TOLERANCE, _FLOAT_TOLERANCE):
            raise RowtalkError(f"{graph_name} disagrees with torch on {port!r}, so no bundle was written.")
    port, values = next(iter(expected.items()))
    if (error := np.linalg.norm(int8_outputs[port] - values) / np.linalg.norm(values)) > _MAX_INT8_ERROR:
        raise RowtalkError(f"int8 changes {port!r} of {graph_name} by {error:.0%}, so no bundle was written.")


def _generate_inputs(network: QueryNetwork, batch: int, slots: int, steps: int, hypotheses: int) -> Iterator[Arrays]:
    """Yield seeded random inputs for each graph in turn. The last slot of the last example is padding."""
    rng, config = np.random.default_rng(0), network.config
    tokens = rng.integers(1, config.vocabulary_size, (batch, slots))
    features = rng.integers(1, FEATURE_COUNT, (batch, slots, FEATURES_PER_SLOT), np.int32)
    tokens[-1, -1] = features[-1, -1] = features[..., 4:] = 0
    yield {ports.TOKENS: tokens}
    inputs: Arrays = {
        ports.VECTORS: rng.standard_normal((batch, slots, config.width), np.float32),
        ports.FEATURES: features,
        ports.OWNERS: rng.integers(0, slots, (batch, slots)),
        ports.PARENTS: rng.integers(0, slots, (batch, slots)),
        ports.RELATIONS: rng.integers(0, RELATION_COUNT, (batch, slots, slots), np.uint8),
        ports.HISTORY: rng.standard_normal((batch, steps, config.width), np.float32),
        ports.AGES: rng.integers(1, 3, (batch, steps)),
    }
    yield inputs
    memory = EagerGraph(network.get_stages()[1], network)(inputs)
    cache_rows = batch * hypotheses + 1
    yield memory | {
        ports.SYMBOL: rng.integers(0, len(SYMBOLS), (batch, hypotheses)),
        ports.SLOT: rng.integers(0, slots, (batch, hypotheses)),
        ports.CACHE_ROWS: rng.integers(0, cache_rows, (batch, hypotheses)),
        ports.CACHE: rng.standard_normal((cache_rows, steps, memory[ports.CACHE].shape[-1]), np.float32),
    }
