"""A benchmark network with the manifest and vocabulary that its bundle needs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from msgspec.structs import replace

from rowtalk.export.models.benchmark.ddmn import Ddmn
from rowtalk.export.models.benchmark.edge import Edge
from rowtalk.export.models.benchmark.mlm import Mlm
from rowtalk.export.models.benchmark.network import BenchmarkNetwork
from rowtalk.export.models.benchmark.word_vectors import WordVectors
from rowtalk.export.models.stage import EagerGraph
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.assistant import Assistant
from rowtalk.runtime.benchmark.adapter import BenchmarkAdapter
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest
from rowtalk.runtime.environment import Environment
from rowtalk.runtime.model.bundle import Bundle, ManifestHeader
from rowtalk.runtime.model.graphs import Graphs
from rowtalk.runtime.model_loading import LoadedModel


@dataclass(frozen=True)
class BenchmarkModel:
    manifest: BenchmarkManifest
    vectors: WordVectors  # the input vocabulary; only `edge`'s vectors have dimensions
    network: BenchmarkNetwork

    @classmethod
    def create_untrained(cls, manifest: BenchmarkManifest, vectors: WordVectors) -> Self:
        """The weights are drawn from torch's random state."""
        network: BenchmarkNetwork
        match manifest.preset:
            case "edge":
                network = Edge(manifest, torch.tensor(vectors.table))
            case "ddmn":
                network = Ddmn(manifest)
            case "mlm":
                network = Mlm(manifest)
        return cls(replace(manifest, network=replace(manifest.network, gates=network.gate_labels)), vectors, network)

    @cached_property
    def adapter(self) -> BenchmarkAdapter:
        return BenchmarkAdapter(self.manifest, self.vectors.words)

    def add_training_facts(self, facts: dict[str, Any]) -> Self:
        return type(self)(replace(self.manifest, training=self.manifest.training | facts), self.vectors, self.network)

    def get_eager_graphs(self) -> Graphs:
        """Puts the network in evaluation mode."""
        self.network.eval()
        return Graphs(*(EagerGraph(stage, self.network) for stage in self.network.get_stages()))

    def open_assistant(self, graphs: Graphs | None = None) -> Assistant:
        """Run the runtime's turn loop over an empty KB, by default in eager torch."""
        bundle = Bundle(Path(), ManifestHeader(self.manifest.preset, {}, "", queries=False), {})
        model = LoadedModel(bundle, graphs or self.get_eager_graphs(), self.adapter, "torch")
        return Assistant(model, Environment(KnowledgeBase.from_rows({})))
