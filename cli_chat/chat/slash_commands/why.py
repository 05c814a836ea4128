"""`/why`: the last reply's queries, the model's attention, and the source of each quoted value."""

from collections import defaultdict

from rowtalk.cli_chat.chat.conversation import Conversation
from rowtalk.cli_chat.display.text import StyledLine, create_line
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.reply import Attention, Copy

_BAR_WIDTH = 10
_MIN_WEIGHT = 0.005
_MAX_HISTORY_WORDS = 5
_MAX_COPIES = 20


def explain_last_reply(conversation: Conversation) -> list[StyledLine]:
    reply = conversation.last_reply
    if reply is None:
        raise RowtalkError("There is no reply to explain yet.")
    attentions = [copy.attention for copy in reply.copies if copy.attention]
    sources = [f"{reply.text[copy.start : copy.end]}  <-  {_describe_source(copy)}" for copy in reply.copies]
    if len(sources) > _MAX_COPIES:
        sources[_MAX_COPIES:] = [f"and {len(sources) - _MAX_COPIES} more"]
    sections = {
        "Query": list(reply.commands) or ["none in this turn"],
        "Attention on earlier queries and rows": _describe_memory_attention(attentions),
        "Attention on earlier words": _describe_history_attention(attentions),
        "Sources": sources,
    }
    lines: list[StyledLine] = []
    for heading, items in sections.items():
        if items:
            lines += [create_line(heading, "heading"), *(create_line(f"  {item}") for item in items)]
    return lines


def _describe_memory_attention(attentions: list[Attention]) -> list[str]:
    """List each remembered query with its rows. Weights are averaged over `attentions`."""
    query_weights: dict[str, float] = defaultdict(float)
    row_weights: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for query in (query for attention in attentions for query in attention.queries):
        query_weights[query.query] += query.weight / len(attentions)
        for row in query.rows:
            cells = " | ".join(filter(None, row.row.cells.values()))
            row_weights[query.query][f"row {row.row.rowid}: {cells}"] += row.weight / len(attentions)
    lines = []
    for text, query_weight in query_weights.items():
        if query_weight >= _MIN_WEIGHT:
            lines.append(f"{_format_weight(query_weight)}  {text}")
            rows = row_weights[text].items()
            lines += [f"{_format_weight(weight)}    {row}" for row, weight in rows if weight >= _MIN_WEIGHT]
    return lines


def _describe_history_attention(attentions: list[Attention]) -> list[str]:
    weights: dict[str, float] = defaultdict(float)
    for word, weight in (entry for attention in attentions for entry in attention.history):
        weights[word] += weight / len(attentions)
    top_words = sorted(weights, key=weights.__getitem__, reverse=True)[:_MAX_HISTORY_WORDS]
    return [", ".join(f"{word} {weights[word]:.0%}" for word in top_words)] if top_words else []


def _format_weight(weight: float) -> str:
    return f"{('#' * round(weight * _BAR_WIDTH)).ljust(_BAR_WIDTH, '.')} {weight:4.0%}"


def _describe_source(copy: Copy) -> str:
    cell = copy.source
    if cell is None:
        return "computed, or your words"
    return f"{cell.table}.{cell.column}" + (f", row {cell.rowid}" if cell.rowid else "")
