"""The three graphs' files and ports.

Axes: batch, token (of one turn's input), name (schema slot), history (token of the window), cell, row, slot (what a
pointer chooses among), symbol, field (integers that describe a slot), width (of a vector).
Zero is padding everywhere, and a mask is true for what is not padding.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]
Arrays = dict[str, NDArray[Any]]

ENCODER, MEMORY_UPDATE, DECODER_STEP = GRAPHS = ("encoder.onnx", "memory_update.onnx", "decoder_step.onnx")

# The turn loop knows these ports. Any other output feeds the later input of the same name.
ENCODED = "encoded"  # [batch, token, width], appended to both dialog memories
HISTORY, STATE = "history", "state"  # [batch, history, width]
AGES = "ages"  # [batch, history], 1 for this turn
SYMBOL, SLOT = "symbol", "slot"  # [batch], the last symbol and the last slot pointed at
SYMBOL_SCORES, SLOT_SCORES = "symbol_scores", "slot_scores"  # log probabilities
ATTENTION, GATES = "attention", "gates"  # fetched only to explain a turn
NEXT = "next_"  # an output with this prefix replaces the input of the plain name

# The built-in model's ports.
TOKENS = "tokens"  # [batch, token], WordPiece ids
VECTORS = "vectors"  # [batch, slot, width], the encoded text of each slot
FEATURES = "features"  # [batch, slot, field]; a slot with no feature is padding
OWNERS = "owners"  # [batch, slot], the slot of a column's table, or of the column that a value belongs to
PARENTS = "parents"  # [batch, slot], the slot one level up in Multi-Level Memory
RELATIONS = "relations"  # [batch, slot, slot]
SLOTS = "slots"  # [batch, slot, width], after the update
POINTER_KEYS = "pointer_keys"  # [batch, width, slot]
SLOT_BIAS = "slot_bias"  # [batch, 1, 1, slot], added to a score to mask padding
CACHE = "cache"  # [batch * hypothesis, step, width], the decoder's self-attention keys and values
CACHE_ROWS = "cache_rows"  # [batch, hypothesis], the row of the cache that each hypothesis continues

# The benchmark presets' ports. Each strategy in `runtime.benchmark` defines the fields.
NEW_TOKENS = "units"  # [batch, token, field], the last reply and the utterance
CELLS = "cells"  # [batch, cell, field]; the first field is the cell's row
QUERIES = "queries"  # [batch, row], the row that describes each row's search
NAMES = "names"  # [batch, name, field], `edge` only: word ids, owner slot, features
NAME_MENTIONS = "marks"  # [batch, name], `edge` only: a feature id if the utterance mentions the name
WORDS = "words"  # [batch, history], `ddmn` and `mlm` only
