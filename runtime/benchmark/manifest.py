"""The facts about a benchmark model that its bundle stores beside the graphs."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Preset = Literal["edge", "ddmn", "mlm"]
ColumnKind = Literal["name", "category", "text", "number"]
ColumnId = tuple[str, str]  # table name, column name


class Column(Struct, frozen=True):
    name: str
    kind: ColumnKind


class Table(Struct, frozen=True):
    name: str
    columns: Annotated[tuple[Column, ...], Meta(min_length=1)]  # the first holds a row's name
    is_series: bool = field(default=False, name="series")  # a name has several rows, as in a weekly forecast

    @property
    def name_column(self) -> str:
        return self.columns[0].name


class Schema(Struct, frozen=True):
    tables: tuple[Table, ...]


class NetworkOptions(Struct, frozen=True):
    sizes: dict[str, Any] = {}  # the fields of the preset's configuration class
    without: tuple[str, ...] = ()  # ablated parts
    gates: tuple[str, ...] = ()  # a label for each element of the `gates` port


class BenchmarkManifest(Struct, frozen=True):
    """Also decodes formats 1 and 2, whose other fields do not apply to provided rows."""

    preset: Preset
    schema: Schema
    symbols: tuple[str, ...]  # the output vocabulary
    trained_word_count: int = field(name="frequent_words")  # this many leading input words have trained embeddings
    history_window: int  # in tokens
    search_window: int = field(name="query_window")
    has_row_match_features: bool = field(default=False, name="marks_fit")
    unknown_word_buckets: int = 0  # embeddings that out-of-vocabulary tokens are hashed to; with 0 they share one
    lexicon: dict[str, tuple[ColumnId, ...]] = {}  # the columns of each listed entity, for one that is in no row
    # Trigrams of symbols for speculative decoding. None if the step graph has no step axis.
    draft_trigrams: tuple[tuple[int, int, int], ...] | None = None
    network: NetworkOptions = NetworkOptions()
    training: dict[str, Any] = {}
    queries: bool = False  # see `ManifestHeader`
