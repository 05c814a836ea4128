"""Loads a bundle's graphs, and chooses the turn adapter for its kind of model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rowtalk.runtime.adapter import ModelAdapter
from rowtalk.runtime.context.schema_file import SchemaFile, read_schema_file
from rowtalk.runtime.model.bundle import Bundle
from rowtalk.runtime.model.graphs import Graphs, choose_provider, load_graphs
from rowtalk.runtime.model.manifest import QUERY_PRESET, QueryManifest
from rowtalk.runtime.query_adapter import QueryAdapter

SCHEMA_FILE = "schema.toml"  # optional, in a bundle's directory


@dataclass(frozen=True)
class LoadedModel:
    bundle: Bundle
    graphs: Graphs
    adapter: ModelAdapter[Any]
    provider: str
    schema_file: SchemaFile | None = None


def load_model(directory: Path | None, provider: str | None) -> LoadedModel:
    """A bundle of format 1 or 2 that writes commands is migrated: its schema is applied to the built-in model."""
    provider, bundle = choose_provider(provider), Bundle.open(directory)
    if not bundle.header.queries:
        from rowtalk.runtime.benchmark.adapter import BenchmarkAdapter

        return LoadedModel(bundle, load_graphs(bundle, provider), BenchmarkAdapter.from_bundle(bundle), provider)
    schema_path = bundle.directory / SCHEMA_FILE
    schema_file = read_schema_file(schema_path) if schema_path.is_file() else None
    if bundle.header.preset != QUERY_PRESET:
        from rowtalk.runtime.tracking.migration.manifest import convert_legacy_manifest

        schema_file, bundle = {**convert_legacy_manifest(bundle.fields), **(schema_file or {})}, Bundle.open()
    graphs = load_graphs(bundle, provider)
    adapter = QueryAdapter(bundle.decode_manifest(QueryManifest), bundle.read_vocabulary(), graphs.encoder)
    return LoadedModel(bundle, graphs, adapter, provider, schema_file)
