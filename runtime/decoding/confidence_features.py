"""The evidence for and against a candidate: its probability, and what it leaves unexplained in the utterance."""

import math
from collections.abc import Iterator, Sequence

from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.decoding.candidates import Candidate
from rowtalk.runtime.decoding.constraints import SCORE_MARGIN, get_steps
from rowtalk.runtime.decoding.search import Hypothesis
from rowtalk.runtime.features.symbols import POINTER_HEADS, SYMBOLS
from rowtalk.runtime.features.turn_slots import FIRST_WORD_SLOT, TurnSlots
from rowtalk.runtime.model import ports
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.traversal import walk_nodes

_MAX_COUNT = 2


def compute_confidence_features(
    candidate: Candidate, candidates: Sequence[Candidate], slots: TurnSlots, catalog: Catalog
) -> dict[str, float]:
    """Some features have one weight for each kind of statement: about roles, about other tables, or a decline."""
    nodes = [node for preview in candidate.previews for node in walk_nodes(preview.statement)]
    queries = [node for node in nodes if isinstance(node, tree.Query)]
    tables = {node.table for node in nodes if isinstance(node, tree.Query | tree.ColumnReference | tree.AllColumns)}
    has_other_table = any(table in catalog.tables and not catalog.tables[table].role for table in tables)
    kind = "decline" if candidate.is_decline else "other" if has_other_table else "role"
    rival_probability = sum(other.result_probability for other in candidates if other is not candidate)
    unseen_probability = candidates[0].result_probability * math.exp(-SCORE_MARGIN)
    results = [preview.result for preview in candidate.previews if preview.result]
    by_kind = {
        name: min(count, _MAX_COUNT) for name, count in _count_unexplained(candidate, nodes, tables, slots).items()
    } | {
        "bias": 1.0,
        "margin": math.log(candidate.result_probability / (rival_probability + unseen_probability)),
        "log_probability": math.log(candidate.result_probability),
        "log_words": math.log1p(len(slots.utterance.words)),
        "is_empty": any(not result.rows or set(result.rows[0]) <= {None, 0} for result in results),
        "is_follow_up": bool(slots.memory),
    }
    features = {
        f"{name} {one}": value * (one == kind)
        for name, value in by_kind.items()
        for one in ("role", "other", "decline")
    }
    return features | {
        "least_step_score": min(_get_step_scores(candidate.hypothesis)),
        "log_steps": math.log(len(candidate.hypothesis.symbols)),
        "log_nodes": math.log1p(len(slots.node_indices)) * has_other_table,
        "joined_tables": min(max(len(tables) - 1, 0), _MAX_COUNT),
        "has_subquery": len(queries) > len(candidate.statements),
        "is_grouped": any(query.group_by for query in queries),
        "has_problem": any(preview.problem for preview in candidate.previews),
        "has_unknown_value": any(isinstance(node, tree.Literal) and node.value == tree.TextValue(()) for node in nodes),
    }


def _count_unexplained(
    candidate: Candidate, nodes: Sequence[tree.Node], tables: set[str], slots: TurnSlots
) -> dict[str, float]:
    """Count the mentions and names that the statement does not use, and its columns that nothing links to."""
    utterance = slots.utterance
    columns = {node for node in nodes if isinstance(node, tree.ColumnReference)}
    used_nodes = {*columns, *map(tree.AllColumns, tables)}
    row_tables = {node.row.table for node in nodes if isinstance(node, tree.RowReference) and node.row}
    matches = [(match, tree.ColumnReference(match.table, match.column)) for match in utterance.value_matches]
    explained = {link.word_index for link in utterance.name_links if link.node in used_nodes}
    explained.update(() if candidate.is_decline else _get_pointed_words(candidate.hypothesis))
    for match, column in matches:
        if column in columns or match.table in row_tables:
            explained.update(range(match.start, match.end))
    linked_nodes = {link.node for link in utterance.name_links} | {column for _, column in matches}
    unused_mentions = [one for one in utterance.value_mentions if explained.isdisjoint(range(one.start, one.end))]
    stored_spans = {(match.start, match.end) for match, _ in matches if not match.partial and not match.fuzzy}
    return {
        "unused_values": sum(explained.isdisjoint(range(*span)) for span in stored_spans),
        "unused_times": sum(not mention.is_numeric for mention in unused_mentions),
        "unused_numbers": sum(mention.is_numeric for mention in unused_mentions),
        "unused_names": len({link.word_index for link in utterance.name_links if link.is_whole} - explained),
        "unlinked_columns": len(columns - linked_nodes - {slot.owner for slot in slots.memory}),
    }


def _get_pointed_words(hypothesis: Hypothesis) -> Iterator[int]:
    steps = get_steps(hypothesis)
    for index, (symbol, slot) in enumerate(steps):
        if symbol in ("mention", "span"):
            last_slot = steps[index + 1].slot if symbol == "span" else slot
            yield from range(slot - FIRST_WORD_SLOT, last_slot - FIRST_WORD_SLOT + 1)


def _get_step_scores(hypothesis: Hypothesis) -> Iterator[float]:
    for symbol, slot, outputs in zip(hypothesis.symbols, hypothesis.slots, hypothesis.outputs, strict=True):
        head = POINTER_HEADS.get(SYMBOLS[symbol])
        yield float(
            outputs[ports.SYMBOL_SCORES][symbol] + (0 if head is None else outputs[ports.SLOT_SCORES][head, slot])
        )
