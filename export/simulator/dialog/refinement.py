"""Merges a follow-up into the query that it changes. Earlier constraints persist until they are changed."""

import re
from datetime import datetime

from msgspec.structs import replace

from rowtalk.export.simulator.dialog.query_builder import asks_for_items, asks_for_name, get_reference
from rowtalk.export.simulator.profiles import TableProfile
from rowtalk.export.simulator.utterances.request import Request, require
from rowtalk.runtime.query.traversal import is_aggregated
from rowtalk.runtime.query.tree import (
    Aggregate,
    AllColumns,
    ColumnReference,
    Comparison,
    Condition,
    Literal,
    Ordering,
    Predicate,
    Query,
)
from rowtalk.runtime.values.time_parser import parse_time_value

_REFERS_TO_ROWS = re.compile(r"\b(which|one|something|somewhere|I'd|I'll|I want|find|show me|prefer)\b", re.IGNORECASE)
_KIND_COLUMNS = ("type", "food")


def get_time_parts(operand: object, now: datetime) -> frozenset[str]:
    """Return which of "day", "time" and "duration" a temporal literal sets. Any other operand sets the day."""
    value = parse_time_value(operand.text, now, prefer_future=True) if isinstance(operand, Literal) else None
    if value is None or value.is_now:
        return frozenset({"day"})
    parts = {
        "day": value.days or value.weekdays or value.recurrence,
        "time": value.minutes,
        "duration": value.duration_minutes,
    }
    return frozenset(part for part, is_set in parts.items() if is_set)


def find_clause(predicate: Predicate, column: str) -> tuple[Condition, ...] | None:
    """Return the first clause that compares `column` for equality."""
    for clause in predicate:
        first = clause[0]
        if isinstance(first, Comparison) and first.operator == "=" and _get_column_name(first) == column:
            return clause
    return None


def find_identifying_column(predicate: Predicate, profile: TableProfile) -> str | None:
    """Return the name or id column by which `predicate` looks rows up. A town does not identify a forecast."""
    columns = [column.reference for column in profile.columns.values() if column.kind in ("name", "id")]
    for reference in columns if profile.role != "weather" else ():
        if (clause := find_clause(predicate, reference.column)) and getattr(clause[0], "left", None) == reference:
            return reference.column
    return None


def merge_predicates(base: Predicate, update: Predicate, now: datetime, *, is_correction: bool = False) -> Predicate:
    """Return the clauses of `base` that `update` does not replace, then those of `update`."""
    kept = [clause for clause in base if not any(_is_replaced(clause[0], new[0], now, is_correction) for new in update)]
    return (*kept, *update)


def refine_query(
    base: Query, latest: Query, update: Query, request: Request, now: datetime, *, row_count: int, is_correction: bool
) -> Query:
    """Apply `update` to the search `base`. `latest` is `base` or a later question about one of its rows.

    `row_count` is that of the result of `base`.
    """
    profile = request.profile
    dropped = [get_reference(request, key) for key in request.marks.get("any", ())]
    where = tuple(clause for clause in base.where if not _is_dropped(clause[0], dropped, request, now))
    require(not dropped or update.order_by or len(where) <= len(base.where) - len(dropped), "nothing to drop")
    if identifier := find_identifying_column(update.where, profile):
        if find_clause(where, identifier) is None and not is_aggregated(base):
            require(profile.role or not is_correction, "nothing is corrected")
            verb = "navigate" if is_correction and latest.verb == "navigate" else "select"
            items = update.items if asks_for_items(request) or latest.items == profile.name_items else latest.items
            return replace(update, items=items, verb=verb, check=latest.check)
        require(len(find_clause(where, identifier) or ()) < 2, "a comparison has no single name to replace")
        is_unique = profile.has_unique_names or identifier not in [item.column for item in profile.name_items]
        require(not (is_aggregated(base) and is_unique and profile.role != "events"), "a name does not refine a total")
        base = replace(base, items=latest.items, check=latest.check, verb=latest.verb)
    elif find_identifying_column(where, profile) and not _replaces_check(base, update, now):
        if profile.role in ("places", "restaurants"):
            is_same_question = not is_correction and re.search("about|same", request.template, re.IGNORECASE)
            has_kind = any(find_clause(update.where, column) for column in _KIND_COLUMNS)
            require(has_kind and is_same_question and "old}" not in request.template, "there was no search")
            require(all(getattr(item, "column", "") not in _KIND_COLUMNS for item in base.items), "states the answer")
            where, base = (), replace(base, check=())
        else:
            is_list = len(where) > 1 if profile.role else not profile.has_unique_names and row_count > 1
            require(is_list or is_aggregated(base) or (profile.role and base.verb == "exists"), "there was no search")
    if _replaces_check(base, update, now):
        return replace(base, check=update.where)
    query = replace(
        base,
        where=merge_predicates(where, update.where, now, is_correction=is_correction),
        verb="select" if base.verb == "navigate" and not is_correction else base.verb,
        near=update.near or base.near,
        unchecked=base.unchecked + update.unchecked,
    )
    if is_correction and not profile.role:
        require(len(query.where) <= len(base.where) and (base.order_by or not update.order_by), "nothing is corrected")
    query = _apply_projection(query, update, request)
    fixed = [getattr(clause[0], "left", None) for clause in query.where if getattr(clause[0], "operator", "") == "="]
    require(profile.role or not any(item in fixed for item in query.items), "the query states what it asks for")
    return query


def _apply_projection(query: Query, update: Query, request: Request) -> Query:
    """Apply what `update` says about the verb, the items, the groups and the order."""
    all_columns = (AllColumns(query.table),)
    measures = tuple(item for item in query.items if isinstance(item, Aggregate))
    if query.group_by and not measures and query.order_by:
        measures = tuple(one.expression for one in query.order_by if isinstance(one.expression, Aggregate))
    if "regroup" in request.marks:
        require(measures and update.group_by != query.group_by, "there is no total to break down")
        items = (*update.group_by, *measures)
        return replace(query, items=items, group_by=update.group_by, having=(), order_by=(), limit=None, offset=0)
    if "rank" in request.marks:
        require(query.group_by and measures, "there are no groups to rank")
        ordering = Ordering(measures[0], request.marks["rank"][0] == "descending")
        limit = None if "sorted" in request.marks else update.limit or Literal("1")
        return replace(query, order_by=(ordering,), limit=limit, offset=0)
    if "limit_only" in request.marks:
        require(query.order_by and not (measures and not query.group_by), "there is no order")
        return replace(query, limit=update.limit, offset=0)
    is_total = is_aggregated(update)
    asks_for_rows = update.order_by or update.verb != "select" or "list" in request.marks or asks_for_items(request)
    refers_to_rows = (
        measures and not query.group_by and "old}" not in request.template and _REFERS_TO_ROWS.search(request.template)
    )
    if not (is_total or asks_for_rows or refers_to_rows):
        require(not (update.offset and not query.order_by), "there is no order")
        return replace(query, offset=update.offset or query.offset)
    require(not (query.group_by and not is_total), "the follow-up is ambiguous between groups and rows")
    require(not (measures and request.marks.keys() & {"sort", "reverse"}), "a total cannot be sorted")
    if is_total or asks_for_items(request):
        items = update.items
    elif measures or update.verb in ("exists", "navigate"):
        items = update.items if request.profile.role != "weather" else all_columns
    else:
        items = update.items if request.profile.name_items and asks_for_name(request) else query.items
    if is_total and query.group_by and not update.group_by:
        require("count" not in request.marks and not query.order_by, "the follow-up is ambiguous")
        return replace(query, items=(*query.group_by, *items))
    keeps_order = not is_total and not update.order_by and (asks_for_items(request) or update.verb == "navigate")
    ordered = query if keeps_order else update
    return replace(
        query,
        verb=update.verb,
        items=items,
        distinct=update.distinct,
        group_by=update.group_by,
        having=update.having,
        order_by=ordered.order_by,
        limit=ordered.limit,
        offset=ordered.offset,
        check=(),
    )


def _get_column_name(comparison: Comparison) -> str:
    return comparison.left.column if isinstance(comparison.left, ColumnReference) else ""


def _is_dropped(condition: Condition, dropped: list[ColumnReference], request: Request, now: datetime) -> bool:
    if not isinstance(condition, Comparison) or not dropped:
        return False
    if request.profile.role == "events" and _get_column_name(condition) == "date":
        parts = {"day" if column.column == "date" else column.column for column in dropped}
        return get_time_parts(condition.operands[0], now) <= parts
    return condition.left in dropped


def _replaces_check(base: Query, update: Query, now: datetime) -> bool:
    if not base.check or len(update.where) != 1:
        return False
    old, new = base.check[0][0], update.where[0][0]
    return isinstance(new, Comparison) and new.operator != "!=" and _is_replaced(old, new, now, True)


def _is_replaced(old: Condition, new: Condition, now: datetime, is_correction: bool) -> bool:
    if not isinstance(old, Comparison) or not isinstance(new, Comparison) or old.left != new.left:
        return False
    if _get_column_name(old) == "date" and old.operands and new.operands:
        old_parts, new_parts = get_time_parts(old.operands[0], now), get_time_parts(new.operands[0], now)
        if old_parts.isdisjoint(new_parts):
            return False
        require(old_parts <= new_parts or "day" in new_parts, "a part of a literal cannot be kept")
    if new.operator == "!=":
        require(old.operator == "!=" or _get_column_name(old) == "date", "the exclusion is redundant")
        return False
    is_opposite_bound = {old.operator[0], new.operator[0]} == {"<", ">"}
    require(is_correction or not is_opposite_bound, "the bound may narrow or replace the earlier one")
    return True
