"""Runs the sentence encoder with its pretrained layers frozen, which makes training on a CPU several times faster."""

from itertools import batched

import torch
from torch import Tensor, nn

from rowtalk.export.models.query.sentence_encoder import SentenceEncoder

_MAX_CACHED_TEXTS = 200_000
_BATCH_SIZE = 32


class FrozenEncoder:
    """Each distinct text passes through the pretrained layers once. Only the projection gets gradients."""

    def __init__(self, encoder: SentenceEncoder) -> None:
        encoder.bert.requires_grad_(False)
        self._encoder = encoder
        self._states: dict[tuple[int, ...], Tensor] = {}

    def __call__(self, tokens: Tensor) -> Tensor:
        if len(self._states) > _MAX_CACHED_TEXTS:
            self._states.clear()
        texts = [tuple(filter(None, row)) for row in tokens.tolist()]
        missing = sorted((text for text in dict.fromkeys(texts) if text not in self._states), key=len)
        for batch in batched(missing, _BATCH_SIZE):  # noqa: B911
            padded = nn.utils.rnn.pad_sequence([tokens.new_tensor(text) for text in batch], batch_first=True)
            for text, states in zip(batch, self._encoder.bert.eval()(padded), strict=True):
                self._states[text] = states[: len(text)].half()
        states = torch.cat([self._states[text] for text in texts]).float()
        encoded: Tensor = self._encoder.norm(self._encoder.projection(states))
        return encoded.new_zeros(*tokens.shape, encoded.shape[-1]).index_put((tokens > 0,), encoded)
