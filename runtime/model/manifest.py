"""The facts about a query model that its bundle stores beside the graphs."""

from typing import Any

from msgspec import Struct

QUERY_PRESET = "query"


class NetworkConfig(Struct, frozen=True):
    vocabulary_size: int = 30522
    encoder_width: int = 384
    encoder_layers: int = 6
    width: int = 256
    hidden_width: int = 512
    head_count: int = 8
    memory_layers: int = 4
    decoder_layers: int = 2
    has_dialog_memory: bool = True


class Calibration(Struct, frozen=True):
    """A logistic regression from the features of `decoding.confidence` to the probability of a right answer."""

    weights: dict[str, float] = {}
    intercept: float = 0.0
    threshold: float = 0.8  # below this probability, the reply reads the statement back and asks
    role_threshold: float = 0.6  # the same, for a statement that reads only tables with a role
    write_threshold: float = 0.9  # the same, for a new event or an undo


class QueryManifest(Struct, frozen=True):
    network: NetworkConfig
    symbols: tuple[str, ...]
    features: tuple[str, ...]
    calibration: Calibration = Calibration()
    training: dict[str, Any] = {}
    preset: str = QUERY_PRESET
