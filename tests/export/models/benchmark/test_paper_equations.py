"""The papers' equations, each on a case small enough to compute by hand. Numbers are those of the DDMN paper."""

from dataclasses import replace
from math import exp, log, tanh

import pytest
import torch
from benchmark_support import compute_loss, create_corpus, create_recipe
from torch import nn

from rowtalk.export.datasets.benchmark.batches import SequenceGroup
from rowtalk.export.models.benchmark.ddmn import Ddmn, compute_pointer_loss
from rowtalk.export.models.benchmark.gru import BidirectionalGRU, DecoderGRU
from rowtalk.export.models.benchmark.level_memory import LevelMemory, compute_recencies
from rowtalk.export.models.benchmark.mlm import Mlm
from rowtalk.export.models.benchmark.triple_memory import TripleMemory
from rowtalk.export.models.benchmark.word_level import Mixture
from rowtalk.export.models.dialog_memory import DialogMemory, MemoryRound
from rowtalk.export.models.layers import MASKED_SCORE
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest, NetworkOptions
from rowtalk.runtime.benchmark.strategy import SlotOffsets
from rowtalk.runtime.benchmark.vocabulary import COPY, RESERVED_SYMBOLS
from rowtalk.runtime.model import ports

T = torch.tensor
LOG_3 = log(3)  # sigmoid(LOG_3) is 3/4, and softmax([LOG_3, 0]) is [3/4, 1/4]
SATURATED = 50.0  # tanh of this is 1


@pytest.fixture(autouse=True)
def disable_gradients():
    with torch.no_grad():
        yield


def is_close(tensor, expected):
    return tensor.flatten().tolist() == pytest.approx(expected, abs=1e-5)


def zero_parameters(module):
    for parameter in module.parameters():
        nn.init.zeros_(parameter)
    return module.eval()


def configure_averaging(gru):
    """Make a GRU of width 1 compute (tanh(input) + state) / 2."""
    next(zero_parameters(gru).parameters())[2] = 1


def configure_positive_preference(attention, query=0.0):
    """Make an attention score log(3) * tanh(SATURATED * key[0] + query * its query[0])."""
    zero_parameters(attention)
    attention.key.weight[0, 0], attention.query.weight[0, 0], attention.score.weight[0, 0] = SATURATED, query, LOG_3


def create_network(network_type, *without):
    options = NetworkOptions({"width": 4}, without)
    return zero_parameters(
        network_type(BenchmarkManifest("mlm", create_corpus().schema, ("a", "b"), 4, 16, 2, network=options))
    )


def create_group(symbols, target_slots, weight=1.0):
    """One sequence, whose history has one token."""
    return SequenceGroup([], T([0]), {}, SlotOffsets(1, 2), T([symbols]), T([target_slots]), T([weight]), T([True]))


def test_eq_1_reads_a_turn_both_ways_and_not_its_padding():
    gru = BidirectionalGRU(1, 1)
    configure_averaging(gru.forward_gru), configure_averaging(gru.backward_gru)
    states = gru(T([[[SATURATED], [-SATURATED], [7.0]]]), T([[True, True, False]]))
    assert is_close(states[..., 0], [1 / 2, -1 / 4, 0])
    assert is_close(states[..., 1], [1 / 4, -1 / 2, 0])


def test_eq_2_steps_the_decoder_from_its_first_state():
    gru = DecoderGRU(1)
    configure_averaging(gru.gru)
    assert is_close(gru(T([[[SATURATED], [0.0]]]), T([[0.5]])), [3 / 4, 3 / 8])


@pytest.fixture
def memory_round():
    module = zero_parameters(MemoryRound(1, 1))
    configure_positive_preference(module.read_address, query=1.0)
    configure_averaging(module.imitate)
    return module


STATE, HISTORY, NO_BIAS = T([[[1.0], [0.0]]]), T([[[2.0], [-2.0]]]), torch.zeros(1, 2)


def test_eq_3_addresses_the_state_and_reads_the_history(memory_round):
    output = memory_round(T([[0.0]]), STATE, HISTORY, NO_BIAS, True)
    assert is_close(output.weights, [3 / 4, 1 / 4])
    assert is_close(output.context, [3 / 4 * 2 - 1 / 4 * 2])
    assert is_close(
        memory_round(T([[-SATURATED]]), STATE, HISTORY, NO_BIAS, True).weights, [3 / 4, 1 / 4]
    )  # scores 0 and -log 3
    assert is_close(memory_round(T([[SATURATED]]), STATE, HISTORY, NO_BIAS, True).weights, [1 / 2, 1 / 2])
    assert is_close(memory_round(T([[0.0]]), STATE, HISTORY, T([[MASKED_SCORE, 0]]), True).weights, [0, 1])


def test_eq_4_drives_the_update_from_the_query_and_what_was_read(memory_round):
    memory_round.forget_and_add.weight[1] = 1  # so that A is the sigmoid of the intermediate state
    intermediate = (tanh(1) + -SATURATED) / 2, (tanh(1) + 0) / 2
    for query, state in zip((-SATURATED, 0.0), intermediate, strict=True):
        updated = memory_round(T([[query]]), STATE, HISTORY, NO_BIAS, True).state
        assert is_close(updated[0, 1], [1 / 2 / (1 + exp(-state))])


def test_eq_5_forgets_where_the_write_address_points(memory_round):
    configure_positive_preference(memory_round.write_address)
    memory_round.forget_and_add.bias[:] = T([LOG_3, -SATURATED])
    updated = memory_round(T([[0.0]]), T([[[2.0], [-2.0]]]), HISTORY, NO_BIAS, True).state
    assert is_close(updated, [2 * (1 - 9 / 10 * 3 / 4), -2 * (1 - 1 / 10 * 3 / 4)])


def test_eq_6_adds_where_the_write_address_points(memory_round):
    configure_positive_preference(memory_round.write_address)
    memory_round.forget_and_add.bias[:] = T([-SATURATED, -LOG_3])
    assert is_close(memory_round(T([[0.0]]), STATE, HISTORY, NO_BIAS, True).state, [1 + 3 / 4 * 1 / 4, 1 / 4 * 1 / 4])


@pytest.mark.parametrize(("update", "expected"), [(True, [1, 1 - (3 / 4) ** 3]), (False, [1, 0])])
def test_each_round_updates_the_state_of_the_one_before(update, expected):
    memory = zero_parameters(DialogMemory(1, 1, 3, update=update))  # each round gives k * (1 - 1/4) + 1/4
    assert is_close(memory(T([[0.0]]), STATE, HISTORY, NO_BIAS).state, expected)


def test_eq_7_to_9_hop_over_the_triples_and_point():
    memory = TripleMemory(1, 3)
    memory.scales[:] = T([[LOG_3, 0, 0, 0], [0, 0, 4, 0], [1, 0, 1, 0]])
    triples = T([[[1.0, 0, 0, 0], [0, 0, 1.0, 0], [9.0, 9, 9, 9]]])[..., None]
    # c1 = [log 3, 0], c2 = [0, 4] and c3 = [1, 1]. So p1 = [3/4, 1/4] and q2 = 1 + 1; q3 = 2 + 1, whatever p2 is.
    output = memory(T([[1.0]]), triples, T([[0, 0, MASKED_SCORE]]))
    assert is_close(output.contents[0, :2], [1, 1])
    assert is_close(output.pointer_logits[0, :2], [3, 3])
    memory.scales[2, 0] = 0  # now c3 = [0, 1], and p2 = softmax([0, 8]) counts
    assert is_close(
        memory(T([[1.0]]), triples, T([[0, 0, MASKED_SCORE]])).pointer_logits[0, :2], [0, 2 + 1 / (1 + exp(-8))]
    )


def test_eq_10_labels_the_triples_whose_object_the_reply_has():
    group = create_group([5, 6], [[1, 0], [2, 0]])  # slot 1 is of the history, and slot 2 is the first triple
    loss = compute_pointer_loss(T([[LOG_3, LOG_3, 5.0]]), T([[0, 0, MASKED_SCORE]]), group)
    assert is_close(loss, [-log(3 / 4) - log(1 / 4)])


def compute_ddmn_mixture(*without):
    ddmn = create_network(Ddmn, *without)
    ddmn.output_embedding.weight[0, [0, 4]] = T([LOG_3, LOG_3 / 2])
    ddmn.gate.bias[:] = T([LOG_3, -LOG_3])
    configure_positive_preference(ddmn.kb_attention)
    states, contexts = T([[[1.0, 0, 0, 0]]]), T([[[2.0, 0, 0, 0]]])
    contents = T([[[1.0, 0, 0, 0], [0, 0, 0, 0]]])
    return ddmn.compute_mixture(states, contexts, T([[[0.4, 0.6]]]), contents, NO_BIAS)[0]


def test_eq_11_generates_from_the_state_and_the_context():
    assert is_close(compute_ddmn_mixture().logits.softmax(-1), [9 / 10, 1 / 10])


def test_eq_12_attends_to_contents_that_the_pointer_has_scaled():
    assert is_close(compute_ddmn_mixture().copy_probabilities[..., 3:], [1 / 4 * 3 / 4, 1 / 4 * 1 / 4])
    inputs = {ports.AGES: T([[1]]), ports.CELLS: T([[[2, 1, 0, 0, 0]]]), ports.QUERIES: T([[0, 1, 1]])}
    inputs[ports.WORDS] = T([[0]])
    for without, scale in (((), 3 / 4), (("pointer",), 1)):
        ddmn = create_network(Ddmn, *without)
        ddmn.kb_memory.scales[-1], ddmn.triples.embedding[1, 0], ddmn.kb_query.bias[0] = 1, 2, LOG_3 - 2
        contents = ddmn.read_kb(torch.zeros(1, 4), torch.zeros(1, 1, 4), inputs)[1]["contents"]
        assert is_close(contents, [2 * scale, 0, 0, 0])  # q3 = log 3, c3 = 2, and scores are halved at this width


@pytest.mark.parametrize(
    ("without", "generation", "dialog", "kb"),
    [((), 9 / 16, 3 / 16, 1 / 4), (("g1",), 3 / 4, 0, 1 / 4), (("g2",), 3 / 4, 1 / 4, 0)],
)
def test_eq_13_and_14_divide_the_probability(without, generation, dialog, kb):
    mixture = compute_ddmn_mixture(*without)
    assert is_close(mixture.generation_probability, [generation])
    assert is_close(mixture.copy_probabilities, [0, 0.4 * dialog, 0.6 * dialog, 3 / 4 * kb, 1 / 4 * kb])


def test_a_words_probability_sums_generating_it_and_every_copy_of_it():
    copy, count = RESERVED_SYMBOLS.index(COPY), len(RESERVED_SYMBOLS) + 1
    mixture = Mixture(torch.zeros(1, 2, count), torch.full((1, 2, 1), 0.5), T([[[0, 0.1, 0.15, 0.25]] * 2]))
    expected = -log(0.5 / count + 0.1 + 0.25) - log(0.15)
    assert is_close(mixture.compute_loss(create_group([count - 1, copy], [[1, 3], [2, 0]])), [expected])


def test_eq_15_adds_the_pointers_loss():
    recipe = create_recipe(create_corpus(), "ddmn")
    ddmn, examples = (
        zero_parameters(Ddmn(recipe.manifest)),
        [replace(recipe.examples[0], turns=recipe.examples[0].turns[:1])],
    )
    total_loss, ddmn.without = compute_loss(ddmn, examples), ["pointer"]
    # Two rows give six triples, each with a pointer of 1/2. The loss is a mean over four words and the end.
    assert is_close(total_loss - compute_loss(ddmn, examples), [6 * log(2) / 5])


def test_eq_16_weights_a_samples_log_probability_by_its_advantage():
    mixture = Mixture(T([[[0, LOG_3]] * 3]), torch.ones(1, 3, 1), torch.zeros(1, 3, 1))
    assert is_close(mixture.compute_loss(create_group([1, 1, 0], [[0]] * 3, weight=-0.5)), [0.5 * 2 * log(3 / 4)])


def test_recency_counts_query_rows_from_the_latest():
    assert compute_recencies(T([[0, 1, 1, 3, 4, 4, 0]])).tolist() == [[0, 3, 0, 2, 1, 0, 0]]


def test_multi_level_memory_multiplies_query_result_and_cell_attention():
    memory = zero_parameters(LevelMemory(2, 1, 1))
    for attention in (memory.query_attention, memory.result_attention, memory.cell_attention):
        configure_positive_preference(attention)
    memory.key_embedding[1] = 1
    # Rows 1 and 4 are queries. The first has the results 2 and 3, and the second the result 5.
    queries, bags = T([[0, 1, 1, 1, 4, 4]]), T([[0.0, 1, 0, 1, 0, 0]])[..., None]
    cells = T([[[1, 1], [2, 1], [2, 2], [3, 2], [5, 1], [5, 2]]])  # row and key
    weights, read = memory(torch.zeros(1, 1, 2), bags, cells, queries)
    assert is_close(
        weights, [0, 3 / 4 * 1 / 4 * 3 / 4, 3 / 4 * 1 / 4 * 1 / 4, 3 / 4 * 3 / 4, 1 / 4 * 3 / 4, 1 / 4 * 1 / 4]
    )
    assert is_close(read, [3 / 4 * 3 / 4])


@pytest.mark.parametrize(
    ("without", "dialog", "cell"),
    [((), 3 / 16, 1 / 32), (("levels",), 3 / 16, 1 / 32), (("separate-memories",), 1 / 12, 1 / 12)],
)
def test_multi_level_memory_gates_generation_and_then_the_two_memories(without, dialog, cell):
    mlm = create_network(Mlm, *without)
    mlm.gate.bias[:] = T([LOG_3, -LOG_3])
    inputs = {ports.AGES: T([[1]]), ports.WORDS: T([[2]]), ports.QUERIES: T([[0, 1, 1]])}
    memory = mlm.build_memory(torch.zeros(1, 1, 4), inputs | {ports.CELLS: T([[[2, 1, 0, 0, 2], [2, 2, 0, 0, 3]]])})
    mixture = mlm.compute_mixture(torch.zeros(1, 1, 4), memory)[0]
    assert is_close(mixture.generation_probability, [3 / 4])
    assert is_close(mixture.copy_probabilities, [0, dialog, cell, cell])
