"""Decides which town and day of an earlier forecast still apply."""

from datetime import datetime

from msgspec.structs import replace

from rowtalk.export.simulator.dialog.conversation import get_table_name, is_row_question
from rowtalk.export.simulator.dialog.query_builder import ORDER_MARKS
from rowtalk.export.simulator.dialog.refinement import find_clause
from rowtalk.export.simulator.dialog.speaker import Speaker
from rowtalk.export.simulator.utterances.request import Request, require
from rowtalk.runtime.query.traversal import find_columns, find_literals, is_aggregated, strip_resolution
from rowtalk.runtime.query.tree import AllColumns, CellReference, ColumnReference, Comparison, Condition, Default, Query
from rowtalk.runtime.tracking.state import MemoryEntry
from rowtalk.runtime.values.time_parser import parse_time_value

_SCOPE_COLUMNS = ("location", "date")
_LOCATION = ColumnReference("weather", "location")


def carry_weather_scope(query: Query, request: Request, speaker: Speaker) -> Query:
    """Keep the latest forecast's town, and directly after it also its days, unless `request` states its own."""
    conversation = speaker.conversation
    searches = [
        (entry, entry.statement)
        for entry in conversation.entries
        if isinstance(entry.statement, Query)
        and entry.statement.table == "weather"
        and not is_row_question(entry.statement)
    ]
    mentioned = {column.column for column in find_columns(query, enter_subqueries=False)}
    carried: list[tuple[Condition, ...]] = []
    if searches:
        entry, earlier = searches[-1]
        town, days = (find_clause(strip_resolution(earlier.where), column) for column in _SCOPE_COLUMNS)
        if "here" in request.marks:
            carried += [(Comparison(_LOCATION, "=", (Default(),)),)] if town else []
        elif "location" not in mentioned and _LOCATION in earlier.items and len(entry.records) == 1:
            reference = conversation.get_row_reference(entry, entry.records[0])
            carried.append((Comparison(_LOCATION, "=", (CellReference(reference, "location"),)),))
        elif "location" not in mentioned and town:
            carried.append(town)
        is_latest = get_table_name(conversation.entries[-1].statement) == "weather"
        states_day = request.marks.keys() & {"today", "carry"} or any(slot.key == "date" for slot in request.slots)
        if days and is_latest and not states_day and "upcoming" not in request.marks:
            is_forecast = not (query.order_by or is_aggregated(query) or "date" in mentioned)
            if is_forecast or not _is_single_day(days, conversation.context.now):
                require(
                    not speaker.has_topic_switch and entry.turn == conversation.state.turn, "the day may have lapsed"
                )
                carried.append(days)
    require("there" not in request.marks or (carried and _LOCATION in find_columns(carried[0])), "no town was named")
    return replace(query, where=(*carried, *query.where))


def adapt_weather_search(base: Query, entry: MemoryEntry, update: Query, request: Request, now: datetime) -> Query:
    """Return the query that the follow-up `update` refines.

    After "which day..." or "which town...", naming one day or one town asks for its forecast instead.
    """
    has_filter = any(slot.key not in _SCOPE_COLUMNS or slot.operator != "=" for slot in request.get_slots("where"))
    if has_filter or not request.marks.keys().isdisjoint({"count", "list", "any", "skip", *ORDER_MARKS}):
        require(not base.check and (searches_forecasts(base) or entry.row_count > 1), "one day was told")
    asks_for_town = _LOCATION in find_columns(base.items)
    require(not (asks_for_town and "there" in request.template), "the town is a told row's")
    day = find_clause(update.where, "date")
    names_day = day and _is_single_day(day, now) and (searches_forecasts(base) or is_aggregated(base))
    if find_clause(update.where, "location") if asks_for_town else names_day:
        scope = tuple(clause for column in _SCOPE_COLUMNS if (clause := find_clause(base.where, column)))
        return Query("weather", (AllColumns("weather"),), where=scope)
    return base


def searches_forecasts(query: Query) -> bool:
    """Return whether `query` searches for days or towns, as opposed to reading the forecast of given ones."""
    has_filter = any(one.column not in _SCOPE_COLUMNS for one in find_columns(query.where, enter_subqueries=False))
    asks_for_scope = any(one.column in _SCOPE_COLUMNS for one in find_columns(query.items))
    return has_filter or asks_for_scope or bool(query.order_by) or is_row_question(query)


def _is_single_day(clause: tuple[Condition, ...], now: datetime) -> bool:
    values = [parse_time_value(literal.text, now, prefer_future=True) for literal in find_literals(clause)]
    return len(clause) == 1 and not any(value and value.days and value.days[0] != value.days[1] for value in values)
