"""Word vectors, distilled from a small random encoder."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import torch

from rowtalk.export.models.benchmark import word_vectors
from rowtalk.export.models.query.sentence_encoder import Bert
from rowtalk.runtime.model.manifest import NetworkConfig

WORDS = ["".join(letters) for letters in product("abcdef", repeat=3)]


def test_vectors_are_distilled_once_and_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch):
    vocabulary, downloads = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "##s", "42", *WORDS], []
    torch.manual_seed(0)
    bert = Bert(NetworkConfig(vocabulary_size=len(vocabulary), encoder_width=192, encoder_layers=1))
    network = SimpleNamespace(encoder=SimpleNamespace(bert=bert))
    monkeypatch.setattr(word_vectors, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(word_vectors, "download_encoder", lambda: downloads.append(1))
    monkeypatch.setattr(word_vectors, "create_pretrained_network", lambda *_: (network, vocabulary))
    distilled, cached = word_vectors.load_word_vectors(), word_vectors.load_word_vectors()
    assert distilled.words == cached.words == WORDS and len(downloads) == 1
    assert np.array_equal(distilled.table, cached.table) and len(np.unique(cached.table, axis=0)) == len(WORDS)
    next((tmp_path / "rowtalk").iterdir()).write_bytes(b"damaged")
    assert np.array_equal(word_vectors.load_word_vectors().table, distilled.table) and len(downloads) == 2


def test_prepended_words_keep_their_vectors():
    vectors = word_vectors.WordVectors(["a", "b"], np.array([[1], [2]], np.int8)).prepend_words(["b", "new"])
    assert vectors.words[2:] == ["b", "new", "a"]
    assert vectors.table.flatten().tolist() == [0, 0, 2, 0, 1]
