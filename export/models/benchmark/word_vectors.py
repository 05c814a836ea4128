"""Static word vectors, distilled from the pretrained sentence encoder, with which `edge` reads unseen words."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from zipfile import BadZipFile

import numpy as np
import torch
from numpy.typing import NDArray
from platformdirs import user_cache_path
from tqdm import tqdm

from rowtalk.export.models.query.pretrained import create_pretrained_network, download_encoder
from rowtalk.export.models.query.sentence_encoder import Bert
from rowtalk.kb_store.file_io.atomic_write import write_atomically
from rowtalk.runtime.benchmark.vocabulary import RESERVED_WORDS
from rowtalk.runtime.model.manifest import NetworkConfig
from rowtalk.runtime.model.tokenizer import Tokenizer

DIMENSION_COUNT = 160
_CACHE_FILE = "word-vectors-1.npz"
_BATCH_SIZE = 512


@dataclass(frozen=True)
class WordVectors:
    words: list[str]
    table: NDArray[np.int8]  # [word, dimension]; only a row's direction matters

    def prepend_words(self, words: Sequence[str]) -> WordVectors:
        """Return a copy that starts with RESERVED_WORDS and `words`. A word without a vector gets zeros."""
        indices = {word: index for index, word in enumerate(self.words)}
        ordered = list(dict.fromkeys((*RESERVED_WORDS, *words, *self.words)))
        padded = np.concatenate((self.table, np.zeros_like(self.table[:1])))
        return WordVectors(ordered, padded[[indices.get(word, -1) for word in ordered]])


def load_word_vectors() -> WordVectors:
    """The first call downloads the encoder and caches the vectors in the user's cache directory."""
    path = user_cache_path("rowtalk") / _CACHE_FILE
    try:
        with np.load(io.BytesIO(path.read_bytes())) as cached:
            return WordVectors(cached["words"].tolist(), cached["table"])
    except OSError, EOFError, ValueError, KeyError, BadZipFile:
        network, vocabulary = create_pretrained_network(NetworkConfig(), download_encoder())
        vectors = distil_word_vectors(network.encoder.bert, vocabulary)
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as file:
        np.savez(file, words=np.array(vectors.words), table=vectors.table)
    return vectors


@torch.inference_mode()
def distil_word_vectors(encoder: Bert, vocabulary: Sequence[str]) -> WordVectors:
    """Encode each whole word of `vocabulary` as a sentence, and keep the principal components."""
    words, tokenizer = sorted(word for word in vocabulary if word.isascii() and word.isalpha()), Tokenizer(vocabulary)
    batches = torch.split(torch.tensor([tokenizer.tokenize_name(word) for word in words]), _BATCH_SIZE)
    encoded = torch.cat([encoder.eval()(batch).mean(1) for batch in tqdm(batches, "word vectors", disable=None)])
    vectors = torch.nn.functional.normalize(encoded).numpy()
    vectors = (vectors - vectors.mean(0)) @ np.linalg.eigh(np.cov(vectors.T))[1][:, -DIMENSION_COUNT:]
    vectors *= 127 / np.abs(vectors).max(1, keepdims=True)
    return WordVectors(words, vectors.round().astype(np.int8))
