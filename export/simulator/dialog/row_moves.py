"""Moves that ask about a row that a reply told."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from rowtalk.export.simulator.dialog.conversation import (
    ToldRow,
    get_table_name,
    is_row_question,
    is_same_row,
    select_row,
)
from rowtalk.export.simulator.dialog.query_builder import asks_for_items
from rowtalk.export.simulator.dialog.search_moves import build_statement
from rowtalk.export.simulator.dialog.speaker import Speaker, get_cells
from rowtalk.export.simulator.dialog.weather_scope import searches_forecasts
from rowtalk.export.simulator.profiles import TableProfile
from rowtalk.export.simulator.utterances.request import RejectedSampleError, Request, require
from rowtalk.runtime.query.traversal import is_aggregated, strip_resolution
from rowtalk.runtime.query.tree import (
    AllColumns,
    Comparison,
    Literal,
    Query,
    Record,
    RowReference,
    SimpleStatement,
    Statement,
)
from rowtalk.runtime.tracking.state import MemoryEntry

_SINGULAR_PRONOUN = re.compile(r"\b(it|its|that|this|he|she|is)\b", re.IGNORECASE)
_SIMILAR_TABLES = {"places": "restaurants", "restaurants": "places"}


def ask_about_result(speaker: Speaker, entry: MemoryEntry, rule: str = "ask") -> None:
    """Ask about "it": the one told row, or all rows of the latest query."""
    conversation, previous = speaker.conversation, entry.statement
    profile = speaker.get_profile(entry.records[0].table if entry.records else get_table_name(previous))
    speaker.start_utterance()
    row = get_cells(profile, entry.records[0]) if entry.records else speaker.sample_row(profile)
    request = speaker.say(rule, profile, row)
    utterance = speaker.render_utterance()
    statement = _build_row_statement(request)
    if isinstance(statement, Query):
        is_forecast = profile.role == "weather" and isinstance(previous, Query) and not searches_forecasts(previous)
        if len(entry.records) == 1 and not is_forecast:
            statement = select_row(statement, conversation.get_row_reference(entry, entry.records[0]))
        elif isinstance(previous, Query) and not is_aggregated(previous):
            require(is_forecast or (asks_for_items(request) and profile.role != "weather"), "several rows were told")
            require(not (is_forecast and set(request.marks.get("show", ())) & {"date", "location"}), "changes defaults")
            require(profile.role or not _SINGULAR_PRONOUN.search(request.template), "the wording is about one row")
            base = strip_resolution(conversation.rebase_references(previous))
            require((statement.items, statement.check) != (base.items, base.check), "the question is unchanged")
            verb = "list" if base.verb == "list" else "select"
            statement = replace(base, verb=verb, items=statement.items, check=statement.check, distinct=False)
        else:
            raise RejectedSampleError("no row was told")
    conversation.submit_turn(utterance, [statement], may_fail="navigate" in request.marks)


def refer_to_missing_row(speaker: Speaker, profile: TableProfile) -> None:
    """Say "take me there" or "cancel it" although no row was told. The gold statement declines."""
    speaker.start_utterance()
    rule = speaker.rng.choice(("ask", "cancel_it")) if profile.role == "events" else "ask"
    request = speaker.say(rule, profile, speaker.sample_row(profile))
    has_pronoun = re.search(r"\b(it|its|there|that|they|their)\b", request.template)
    require(has_pronoun and not request.slots and profile.role != "weather", "it could be a search")
    speaker.conversation.submit_turn(speaker.render_utterance(), [SimpleStatement("decline")])


def ask_with_similar_table_wording(speaker: Speaker, entry: MemoryEntry | None) -> None:
    """Ask how far a restaurant is, or for the phone number of a place: about the told row, or by name."""
    table = entry.records[0].table if entry else speaker.rng.choice(list(_SIMILAR_TABLES))
    profile = speaker.profiles[table]
    grammar = speaker.profiles[_SIMILAR_TABLES[table]].grammar
    template = grammar.sample_template("ask" if entry else "lookup", speaker.rng)
    require(template.count("{") == template.count("{name}") and "[test" not in template, "the template has values")
    require(profile.is_stored and ("[show" in template or "[navigate" in template), "the template asks nothing")
    require("[show type" not in template and "[show food" not in template, "the columns are synonyms")
    speaker.start_utterance()
    request = speaker.say_template(template, profile, speaker.sample_row(profile))
    require(entry or request.slots[0].cell, "only a stored name identifies the table")
    utterance = speaker.render_utterance()
    statement = build_statement(request)
    if entry and isinstance(statement, Query):
        statement = select_row(statement, speaker.conversation.get_row_reference(entry, entry.records[0]))
    speaker.conversation.submit_turn(utterance, [statement])


def pick_listed_row(speaker: Speaker, latest: MemoryEntry) -> None:
    """Ask about one row of the latest list, by position or by a cell."""
    previous = latest.statement
    assert isinstance(previous, Query)
    profile = speaker.get_profile(previous.table)
    rows = speaker.conversation.get_listed_rows(previous.table)
    speaker.start_utterance()
    request, reference = say_row_choice(speaker, "pick", profile, rows)
    utterance = speaker.render_utterance()
    statement = _build_row_statement(request)
    if isinstance(statement, Query):
        continues_question = is_row_question(previous) or latest.outcome == "ambiguous"
        if continues_question and not (asks_for_items(request) or statement.check or statement.verb != "select"):
            if latest.outcome == "ambiguous":
                statement = replace(statement, items=previous.items, verb=previous.verb, check=previous.check)
            elif "what about" in request.template.lower() or "how about" in request.template.lower():
                statement = replace(statement, items=previous.items, check=previous.check)
        statement = _select_by_name(strip_resolution(statement), request, latest) or select_row(statement, reference)
    speaker.conversation.submit_turn(utterance, [strip_resolution(statement)], may_fail="navigate" in request.marks)


def return_to_row(speaker: Speaker) -> None:
    """Ask about a row of an earlier turn, by its description or by its position in that turn's list."""
    conversation, rng = speaker.conversation, speaker.rng
    entries = conversation.entries
    index = rng.randrange(len(entries) - 1)
    entry = entries[index]
    require(entry.records and isinstance(entry.statement, Query), "the entry told no row")
    record = rng.choice(entry.records)
    profile = speaker.get_profile(record.table)
    by_position = len(entry.records) > 1 and rng.random() < 0.6
    speaker.start_utterance()
    request = speaker.say("back_pick" if by_position else "back", profile, get_cells(profile, record))
    later = [other for later_entry in entries[index + 1 :] for other in later_entry.records]
    if by_position:
        require(all(_matches_description(request, one, record) for one in entry.records), "the list is mixed")
        record = _get_row_at(entry.records, request)
        later = [one for other in entries[index + 1 :] for one in other.records if one not in entry.records]
    else:
        siblings = [one for one in entry.records if one is not record]
        require(not any(_matches_description(request, one, record) for one in siblings), "several rows match")
    require(not any(_matches_description(request, one, record) for one in later), "a later row matches")
    utterance = speaker.render_utterance()
    statement = _build_row_statement(request)
    if isinstance(statement, Query):
        from_end = request.marks.get("row") == ["-1"]
        statement = select_row(statement, conversation.get_row_reference(entry, record, from_end=from_end))
    conversation.submit_turn(utterance, [statement], may_fail="navigate" in request.marks)


def say_row_choice(
    speaker: Speaker, rule: str, profile: TableProfile, rows: Sequence[ToldRow]
) -> tuple[Request, RowReference]:
    """Append a sample of `rule` that identifies exactly one of `rows`, and return the reference to that row."""
    require(len(rows) > 1, "there is no list")
    entry, record = speaker.rng.choice(rows)
    require(record.table == profile.table, "the rows are groups")
    request = speaker.say(rule, profile, get_cells(profile, record))
    if "row" in request.marks:
        require(all(_matches_description(request, other, record) for _, other in rows), "the list is mixed")
        entry, record = _get_row_at(rows, request)
    elif "all" not in request.marks:
        require(sum(_matches_description(request, other, record) for _, other in rows) == 1, "several rows match")
    from_end = request.marks.get("row") == ["-1"]
    return request, speaker.conversation.get_row_reference(entry, record, from_end=from_end)


def _get_row_at[T](rows: Sequence[T], request: Request) -> T:
    position = int(request.marks["row"][0])
    require(position <= len(rows), "the list is shorter")
    return rows[position - (position > 0)]


def _build_row_statement(request: Request) -> Statement:
    statement = build_statement(request)
    if isinstance(statement, Query):
        require(not (statement.where or statement.order_by or is_aggregated(statement)), "the request is a search")
        if not asks_for_items(request):
            statement = replace(statement, items=(AllColumns(statement.table),))
    return statement


def _select_by_name(query: Query, request: Request, latest: MemoryEntry) -> Query | None:
    """A row that is named in full is looked up like any other name."""
    profile = request.profile
    for slot in request.get_slots("ref"):
        is_whole_name = slot.key == profile.name_key and slot.span.lower() == (slot.cell or "").lower()
        if is_whole_name and profile.has_unique_names and latest.outcome != "ambiguous":
            comparison = Comparison(profile.columns[slot.key].reference, "=", (Literal(slot.span),))
            return replace(query, where=((comparison,),))
    return None


def _matches_description(request: Request, record: Record, described: Record) -> bool:
    if record.table != described.table or is_same_row(record, described):
        return record.table == described.table
    cells, described_cells = get_cells(request.profile, record), get_cells(request.profile, described)
    return all(
        cells.get(slot.key) == described_cells.get(slot.key)
        or slot.span.lower() in cells.get(slot.key, "").lower().split()
        for slot in request.get_slots("ref")
    )
