"""Creates a query network from the pretrained sentence encoder."""

from pathlib import Path

from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from rowtalk.export.models.query.network import QueryNetwork
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.model.manifest import NetworkConfig

ENCODER_NAME = "sentence-transformers/all-MiniLM-L6-v2"
_WEIGHTS_FILE, _VOCABULARY_FILE = "model.safetensors", "vocab.txt"


def download_encoder() -> Path:
    try:
        return Path(snapshot_download(ENCODER_NAME, allow_patterns=[_WEIGHTS_FILE, _VOCABULARY_FILE]))
    except OSError as error:
        raise RowtalkError(f"Cannot download {ENCODER_NAME} from huggingface.co: {error}") from error


def create_pretrained_network(config: NetworkConfig, encoder_directory: Path) -> tuple[QueryNetwork, list[str]]:
    """Return the network, whose other parts are initialized from torch's random state, and its vocabulary."""
    network = QueryNetwork(config)
    network.encoder.bert.load_pretrained(load_file(encoder_directory / _WEIGHTS_FILE))
    return network, (encoder_directory / _VOCABULARY_FILE).read_text("utf-8").split("\n")[: config.vocabulary_size]
