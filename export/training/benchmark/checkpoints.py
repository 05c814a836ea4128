"""Makes a checkpoint self-contained, so that `rowtalk export` can read one at any step."""

import pickle
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import nn

from rowtalk.export.models.benchmark.model import BenchmarkModel
from rowtalk.export.models.benchmark.word_vectors import WordVectors
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest


class CheckpointedModel(nn.Module):
    """Its state dict holds the manifest and the vocabulary beside the network's weights."""

    def __init__(self, model: BenchmarkModel) -> None:
        super().__init__()
        self.network, self._manifest, self._vectors = model.network, model.manifest, model.vectors

    def get_extra_state(self) -> dict[str, Any]:
        manifest = msgspec.json.encode(self._manifest).decode()
        return {"manifest": manifest, "words": self._vectors.words, "vectors": torch.tensor(self._vectors.table)}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        """There is nothing to restore: a checkpoint is only loaded into a model with the same manifest."""


def load_checkpoint_model(path: Path) -> BenchmarkModel:
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        extra_state = checkpoint["network"]["_extra_state"]
        manifest = msgspec.json.decode(extra_state["manifest"], type=BenchmarkManifest)
        vectors = WordVectors(extra_state["words"], extra_state["vectors"].numpy())
        model = BenchmarkModel.create_untrained(manifest, vectors)
        CheckpointedModel(model).load_state_dict(checkpoint["network"])
        return model.add_training_facts({"steps": checkpoint["step"], "seconds": round(checkpoint["seconds"])})
    except OSError as error:
        raise RowtalkError(f"Cannot read the checkpoint {path}: {error.strerror}.") from error
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError) as error:
        raise RowtalkError(f"{path} is damaged, or is not a benchmark checkpoint of this rowtalk.") from error
