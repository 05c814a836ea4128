"""Derives a turn's replay checks from the reply to its gold statement."""

import re
from collections.abc import Iterator

from rowtalk.export.corpora.utterances.gold_runner import GoldTurn
from rowtalk.export.corpora.utterances.rows import get_table
from rowtalk.runtime.dialogs import Tables, Turn
from rowtalk.runtime.query.tree import Query
from rowtalk.runtime.reply import Reply

_NAME_COLUMNS = {"places": "name", "restaurants": "name", "weather": "location", "events": "event"}
_MAX_EXPECTED = 8
_MAX_REJECTED = 8
_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
# The values that a reply computes and does not copy from a cell.
_COMPUTED_VALUE = re.compile(rf"\b(?:(?:{_MONTHS}) \d+|\d+(?::\d\d)? [ap]m|-?\d+(?:\.\d+)?(?:°?[CF]\b| km| miles?)?)")
_SMALL_TALK_VERBS = ("hello", "thanks", "bye", "okay", "help", "repeat")


def build_checked_turn(turn: GoldTurn, tables: Tables) -> Turn:
    """Return the turn with checks that accept any reply with the same facts, and reject other rows' names."""
    reply = turn.reply
    if reply.status == "out_of_scope":
        return Turn(turn.user, commands=turn.commands, status="out_of_scope", action="none")
    if reply.actions:
        action = reply.actions[0]
        columns = ("name", "address") if action.name == "navigate" else ("event", "date", "time", "party", "location")
        values = tuple(action.values[column] for column in columns if action.values.get(column))
        return Turn(turn.user, commands=turn.commands, action=action.name, action_values=values or None)
    expected = tuple(dict.fromkeys(_find_expected(turn)))[:_MAX_EXPECTED]
    rejected = _find_rejected(turn, tables)
    return Turn(
        turn.user,
        commands=turn.commands,
        expect=expected or None,
        reject=rejected or None,
        status=reply.status,
        action="none",
    )


def _find_expected(turn: GoldTurn) -> Iterator[str]:
    reply, statement = turn.reply, turn.statements[-1]
    verb = turn.commands[-1].split()[0]
    if isinstance(statement, Query):
        if statement.check and reply.answer:
            yield reply.answer
        yield from (literal.text.split()[-1] for literal in statement.unchecked if literal.text in reply.text)
    if verb in _SMALL_TALK_VERBS:
        yield reply.text.split(". ")[0].rstrip(".")
    elif reply.expects_answer and not reply.sources:
        yield reply.text.split(". ")[-1].rstrip("?")
    elif reply.status != "ok":
        return
    elif verb in ("tell_time", "tell_date", "free", "convert") or not reply.sources:
        yield from _COMPUTED_VALUE.findall(reply.text)
        if verb == "free" and reply.answer:
            yield reply.answer
    else:
        yield from _find_cells(reply, turn.commands[-1])


def _find_cells(reply: Reply, command: str) -> Iterator[str]:
    """Yield the rows' names and the cells that were asked for, as the reply words them."""
    table = get_table(command)
    items = re.findall(r"\w+", command.partition(" from ")[0])
    for copy in reply.copies:
        if copy.source is None:
            continue
        column = copy.source.column
        is_name = column == _NAME_COLUMNS.get(copy.source.table)
        if is_name or column in items or table == "weather":
            yield reply.text[copy.start : copy.end]


def _find_rejected(turn: GoldTurn, tables: Tables) -> tuple[str, ...]:
    table = get_table(turn.commands[0])
    if table not in tables:
        return ()
    # A reply may quote the user's words, and a stored name may be a part of them.
    allowed = f"{turn.reply.text} {turn.user} {turn.commands[0]}".lower()
    names = dict.fromkeys(row[_NAME_COLUMNS[table]] for row in tables[table])
    return tuple(name for name in names if len(name) > 4 and name.lower() not in allowed)[:_MAX_REJECTED]
