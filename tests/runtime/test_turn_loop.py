"""The loop's guarantees hold for any text, and for a decoder that scores at random."""

from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from query_model_support import SCRIPT
from response_support import NOW

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime import Assistant
from rowtalk.runtime.decoding.grammar import MAX_STATEMENTS
from rowtalk.runtime.features.symbols import QUERY_VERBS, SIMPLE_VERBS, SYMBOL_IDS
from rowtalk.runtime.model import ports

FRAGMENTS = ["Voltara", "gas station", "Averly", "dentist", "Ines", "tomorrow", "5 pm", "3 miles", "2027", "rent", "?"]
UTTERANCES = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), max_size=6).map(" ".join)
SEEDED = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@pytest.fixture(scope="module")
def assistant():
    with Assistant.open(KnowledgeBase.from_script(SCRIPT), now=NOW) as opened:
        yield opened


class RandomStep:
    """Statements that read or write, and the symbols that end them, are favored so that most turns run one."""

    def __init__(self, step, seed):
        self.step, self.inputs, self.rng = step, step.inputs, np.random.default_rng(seed)

    def __call__(self, arrays, *, explain=False):
        outputs = self.step(arrays, explain=explain)
        for port in (ports.SYMBOL_SCORES, ports.SLOT_SCORES):
            outputs[port] = -self.rng.exponential(size=outputs[port].shape).astype(np.float32)
        scores = outputs[ports.SYMBOL_SCORES]
        scores[..., [SYMBOL_IDS[symbol] for symbol in SIMPLE_VERBS]] *= 10
        scores[..., [SYMBOL_IDS[symbol] for symbol in ("end", "close", "mention")]] *= 0.08
        scores[..., [SYMBOL_IDS[symbol] for symbol in (*QUERY_VERBS, "cancel", "add", "set when", "set title")]] *= 0.3
        return outputs


def read_rows(kb):
    return {
        table.name: {row[0]: row[1:] for row in kb.execute(f"SELECT _rowid_, * FROM {kb.get_table_sql(table.name)}")}
        for table in kb.schema.tables
    }


def run_checked_turn(session, text):
    """Invalid SQL would raise. Each source must be a cell that the KB holds."""
    kb = session.environment.kb
    before, reply = read_rows(kb), session.reply(text, explain=True)
    assert (read_rows(kb) != before) == reply.wrote
    assert reply.text and len(reply.commands) <= MAX_STATEMENTS
    assert reply.expects_answer <= reply.text.endswith("?")
    for source in reply.sources:
        if source.rowid and not reply.wrote:  # rowid 0 marks a cell of a group or of a set operation
            assert str(kb.get_row(source.table, source.rowid)[source.column]) == source.value
    assert session.assistant.session(session.dump()).dump() == session.dump()
    return reply


def test_a_random_decoder_neither_writes_nor_produces_invalid_sql(assistant):
    counts = Counter()
    for seed in range(120):
        graphs = assistant.model.graphs._replace(decoder_step=RandomStep(assistant.model.graphs.decoder_step, seed))
        random_assistant = Assistant(replace(assistant.model, graphs=graphs), assistant.environment, 1 + seed % 3)
        rng = np.random.default_rng(seed)
        with closing(random_assistant.scratch_session()) as session:
            for _ in range(3):
                reply = run_checked_turn(session, " ".join(rng.choice(FRAGMENTS, 4)))
                assert not reply.wrote
                counts[reply.commands[-1].split()[0]] += 1
                if (
                    session.state.pending
                    and not session.state.pending.plan
                    and reply.commands[-1].startswith(QUERY_VERBS)
                ):
                    reply = run_checked_turn(session, "yes")
                counts["sql"] += reply.sql is not None
    assert min(counts["sql"], counts["add"], counts["cancel"]) >= 20


@SEEDED
@given(st.lists(UTTERANCES | st.text(max_size=200), min_size=1, max_size=3))
def test_any_text_gets_a_grounded_reply(assistant, texts):
    with closing(assistant.scratch_session()) as session:
        for text in texts:
            run_checked_turn(session, text)


def test_a_batch_replies_as_its_sessions_would_alone(assistant):
    dialogs = [
        ("where is the nearest gas station?", "take me there"),
        ("hello", "what is the total amount of expenses for each category?"),
        ("add lunch with Ines on Friday at noon", "what do I have on Friday?"),
        ("find a cheap Indian restaurant in the centre", "thanks"),
    ]
    batched, alone = ([assistant.scratch_session() for _ in dialogs] for _ in range(2))
    for texts in zip(*dialogs, strict=True):
        expected = [session.reply(text) for session, text in zip(alone, texts, strict=True)]
        for actual_reply, expected_reply in zip(assistant.reply_all(batched, texts), expected, strict=True):
            assert replace(actual_reply, sql=None) == replace(expected_reply, sql=None)  # scratch tables differ in name
