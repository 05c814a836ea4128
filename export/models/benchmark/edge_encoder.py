"""`edge`'s encoder: a turn's tokens, and the schema's slots in the context of that turn."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rowtalk.export.models.benchmark.gru import BidirectionalGRU
from rowtalk.export.models.layers import FeatureBag, mask_bias, take
from rowtalk.runtime.benchmark.edge.feature_ids import FEATURE_COUNT, LINKS_PER_TOKEN, USER
from rowtalk.runtime.benchmark.vocabulary import PADDING_ID, UNKNOWN_ID, WORDS_PER_SLOT

_INVERSE_TEMPERATURE = 12.0  # of the attention over cosine similarities
_SIMILARITY_THRESHOLD = 0.35  # a word less similar than this to every name attends to none
_EMBEDDING_DROPOUT = 0.3


class WordEmbedding(nn.Module):
    """Frozen pretrained vectors for every word, plus trained embeddings for the frequent words."""

    vectors: Tensor

    def __init__(self, vectors: Tensor, trained_word_count: int, width: int) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors)
        self.projection = nn.Linear(vectors.shape[1], width, bias=False)
        nn.init.normal_(self.projection.weight, std=0.8)
        self.embedding = nn.Parameter(torch.randn(trained_word_count, width) * 0.1)
        self.embedding.data[PADDING_ID] = 0

    def forward(self, ids: Tensor, dropout: float = 0.0) -> tuple[Tensor, Tensor]:
        """[..., word] gives the embedding [..., width] and the pretrained unit vector [..., dimension]."""
        summed = functional.embedding(ids, self.vectors).float().sum(-2)
        direction = summed / torch.linalg.vector_norm(summed, dim=-1, keepdim=True).clamp(min=1e-12)
        is_trained, noisy_direction = ids < len(self.embedding), direction
        if self.training and dropout:  # so that the network also learns to read words from their vectors alone
            is_trained &= torch.rand_like(ids, dtype=torch.float) > dropout
            noisy_direction = direction + torch.randn_like(direction) * dropout * direction.shape[-1] ** -0.5
        trained = functional.embedding(ids * is_trained, self.embedding, padding_idx=PADDING_ID).sum(-2)
        return self.projection(noisy_direction) + trained, direction


class SchemaEncoding(NamedTuple):
    """The schema's slots, independent of any utterance."""

    vectors: Tensor  # [batch, name, width]
    directions: Tensor  # [batch, name, dimension]
    bias: Tensor  # [batch, name], masks the padding


class TurnEncoding(NamedTuple):
    tokens: Tensor  # [batch, token, width]
    summary: Tensor  # [batch, width]
    names: Tensor  # [batch, name, width]


class EdgeEncoder(nn.Module):
    def __init__(self, vectors: Tensor, trained_word_count: int, width: int, dropout: float, word_dropout: float):
        super().__init__()
        gru_width = width // 2 + width // 8
        self.words = WordEmbedding(vectors, trained_word_count, width)
        self.features = FeatureBag(FEATURE_COUNT, width)
        self.owner_projection = nn.Linear(width, width, bias=False)
        self.link_projection = nn.Linear(2 * width, width, bias=False)
        self.gru = BidirectionalGRU(width, gru_width)
        self.gru_projection = nn.Linear(2 * gru_width, width)
        self.summary_projection, self.mention_projection = nn.Linear(width, width), nn.Linear(width, width)
        self.input_norm, self.output_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.schema_norm, self.name_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)
        self.word_dropout = word_dropout

    def encode_schema(self, names: Tensor) -> SchemaEncoding:
        """A table, a column or a value is the sum of its words, its features and its owner's."""
        embedded, directions = self.words(names[..., :WORDS_PER_SLOT])
        features = names[..., WORDS_PER_SLOT + 1 :]
        embedded = embedded + self.features(features)
        vectors = self.schema_norm(embedded + take(self.owner_projection(embedded), names[..., WORDS_PER_SLOT]))
        return SchemaEncoding(vectors, directions, mask_bias(features[..., 0] > 0))

    def forward(self, tokens: Tensor, mentions: Tensor, schema: SchemaEncoding) -> TurnEncoding:
        words, links = tokens[..., :WORDS_PER_SLOT], tokens[..., WORDS_PER_SLOT : WORDS_PER_SLOT + LINKS_PER_TOKEN]
        features = tokens[..., WORDS_PER_SLOT + LINKS_PER_TOKEN :]
        if self.training:
            is_dropped = (words > 0) & (torch.rand_like(words, dtype=torch.float) < self.word_dropout)
            words = words.masked_fill(is_dropped, UNKNOWN_ID)
        embedded, directions = self.words(words, _EMBEDDING_DROPOUT)
        similarity = directions @ schema.directions.transpose(1, 2)  # [batch, token, name]
        # The linker's links are exact. A token is also linked softly to the names that are similar in meaning.
        exact_links = (take(schema.vectors, links) * (links > 0)[..., None]).sum(-2)
        affinity = torch.exp(_INVERSE_TEMPERATURE * (similarity - _SIMILARITY_THRESHOLD) + schema.bias[:, None])
        soft_links = affinity / (1 + affinity.sum(-1, keepdim=True)) @ schema.vectors
        states = embedded + self.features(features) + self.link_projection(torch.cat((exact_links, soft_links), -1))
        recurrent = self.gru(self.dropout(self.input_norm(states)), features[..., 0] > 0)
        states = self.output_norm(states + self.gru_projection(recurrent))
        user_bias = mask_bias(features[..., 0] == USER)[..., None]
        summary = torch.tanh(self.summary_projection((states + user_bias).amax(1)))
        # Each name attends to the user's most similar token, weighted by that similarity.
        user_similarity = (similarity + user_bias).transpose(1, 2)
        weights = (_INVERSE_TEMPERATURE * user_similarity).softmax(-1) * user_similarity.amax(-1, keepdim=True)
        mentioned = functional.embedding(mentions, self.features.embedding, padding_idx=0)
        names = self.name_norm(schema.vectors + weights @ self.mention_projection(states) + mentioned)
        return TurnEncoding(states, summary, names)
