"""Builds the gold statement of a self-contained request."""

import re
from typing import cast

from msgspec.structs import replace

from rowtalk.export.simulator.dialog.column_cues import find_cue, order_asked_columns
from rowtalk.export.simulator.utterances.request import RejectedSampleError, Request, Slot, SlotUsage, require
from rowtalk.runtime.query.tree import (
    Aggregate,
    AggregateFunction,
    AllColumns,
    ColumnReference,
    Comparison,
    ComparisonOperator,
    Condition,
    DatePart,
    DateUnit,
    Expression,
    FreeTime,
    Literal,
    Ordering,
    Predicate,
    Query,
    QueryVerb,
    SimpleStatement,
)

_AGGREGATES: tuple[AggregateFunction, ...] = ("sum", "avg", "min", "max")
_ASKS_FOR_NAME = re.compile(
    r"(^|[,.?:]|\bso\b|^and\b)\s*(which|who|whose|what|name)\b(?! about| if| else)|\bnames? of\b|their names",
    re.IGNORECASE,
)
_RANGE_PREPOSITIONS = frozenset({"after", "before"})
ITEM_MARKS = frozenset({"show", "count", "distinct", "top", "bottom", *_AGGREGATES})
ORDER_MARKS = frozenset({"up", "down", "sort", "reverse"})


class MissingColumnError(RejectedSampleError):
    """The request asks only for columns that the table lacks."""

    def __init__(self, words: str) -> None:
        super().__init__("the table lacks the column")
        self.statement = SimpleStatement("decline", Literal(words))


def build_query(request: Request) -> Query:
    """Return the query of `request` alone. `asks_for_items` tells whether its items were asked for."""
    profile, marks = request.profile, request.marks
    require(not _is_bare_meeting(request), '"the meeting" may be a title')
    items, group_by, order_by = _build_items(request), _build_groups(request), _build_orderings(request)
    limit_slot = request.find_argument("limit")
    limit = Literal(limit_slot.span) if limit_slot else None
    for mark in ("top", "bottom"):
        if mark in marks:
            group_by = _build_group(request, marks[mark])
            measure = items[0] if items else Aggregate("count", AllColumns(profile.table))
            items, order_by = (), (Ordering(measure, mark == "top"),)
    having = request.find_argument("having")
    filtered = {
        profile.columns[slot.key].reference
        for slot in request.get_slots("where")
        if slot.operator == "=" or "group" in marks or marks.keys() & _AGGREGATES
    }
    if "either" not in marks and profile.role not in ("weather", "events"):
        operands = [
            getattr(item, "operand", item) for item in (*items, *group_by, *(one.expression for one in order_by))
        ]
        require(filtered.isdisjoint(operands), "the request asks for a value that it states")
    if order_by and not limit and marks.keys() & {"up", "down", "top", "bottom"}:
        limit = Literal("1")
    where = build_predicate(request, "where")
    count = Aggregate("count", AllColumns(profile.table))
    query = Query(
        profile.table,
        (*group_by, *items) or _get_default_items(request),
        _get_verb(request),
        distinct="distinct" in marks,
        where=where,
        near=_build_origin(request),
        group_by=group_by,
        having=((Comparison(count, cast("ComparisonOperator", having.operator), (Literal(having.span),)),),)
        if having
        else (),
        order_by=order_by,
        limit=limit,
        offset=int(marks.get("skip", ["0"])[0]),
        check=build_predicate(request, "test"),
        unchecked=_collect_unchecked(request),
    )
    keeps_items = query.verb in ("select", "list") or (profile.role == "weather" and query.verb == "exists")
    if query.check or not keeps_items:
        query = replace(query, items=(AllColumns(profile.table),))
    return replace(query, verb="select") if query.check and query.verb != "navigate" else query


def build_free_time(request: Request) -> FreeTime:
    """Return the `free` statement of a request whose only values are days and times."""
    values = []
    for slot in request.slots:
        require(slot.key in ("date", "time"), "free time takes only dates and times")
        comparison = _build_comparison(request, slot)
        require(comparison.operator == "=", "the bound is not a span")
        values.append(cast("Literal", comparison.operands[0]))
    return FreeTime(tuple(values))


def build_predicate(request: Request, usage: SlotUsage) -> Predicate:
    """Return the conditions of the slots with `usage`, in the order of the utterance."""
    profile, marks = request.profile, request.marks
    clauses: list[tuple[Condition, ...]] = []
    clause_indices: dict[tuple[str, str], int] = {}
    for slot in request.get_slots(usage):
        if not profile.columns[slot.key].is_stored:
            require(usage == "where", "the tested column is missing")
            continue
        comparison = _build_comparison(request, slot)
        index = clause_indices.get((slot.key, slot.operator))
        lower_index = clause_indices.get((slot.key, ">="))
        if slot.operator == "=" and index is not None:
            is_alternative = profile.role or slot.preceding_word in ("or", "and", "the")
            require("either" in marks and is_alternative, "two values for one column")
            clauses[index] += (comparison,)
        elif slot.operator == "<=" and lower_index is not None:
            lower = cast("Comparison", clauses[lower_index][0])
            require(lower.operator == ">=" and comparison.operator == "<=", "the bounds are not a range")
            clauses[lower_index] = (Comparison(lower.left, "between", lower.operands + comparison.operands),)
        else:
            used = {operator[0] for key, operator in clause_indices if key == slot.key}
            is_compatible = not used or (used | {slot.operator[0]}) in ({"!"}, {"<", ">"})
            require(is_compatible and (slot.operator[0] not in used or used == {"!"}), "two conditions conflict")
            clause_indices[slot.key, slot.operator] = len(clauses)
            clauses.append((comparison,))
    return (*_build_marked_conditions(request), *clauses) if usage == "where" else tuple(clauses)


def asks_for_items(request: Request) -> bool:
    return not ITEM_MARKS.isdisjoint(request.marks)


def asks_for_name(request: Request) -> bool:
    return _ASKS_FOR_NAME.search(request.template) is not None


def is_identifying(request: Request, key: str) -> bool:
    return key in request.profile.columns and request.profile.columns[key].kind in ("name", "id")


def get_reference(request: Request, key: str) -> ColumnReference:
    column = request.profile.columns.get(key)
    require(column and column.is_stored, "the table lacks the column")
    return request.profile.columns[key].reference


def _is_bare_meeting(request: Request) -> bool:
    slots = request.get_slots("where")
    has_only_dates = bool(slots) and all(slot.key == "date" for slot in slots) and ORDER_MARKS.isdisjoint(request.marks)
    return has_only_dates and re.search(r"(my|the|\}) meeting\b", request.template) is not None


def _build_comparison(request: Request, slot: Slot) -> Comparison:
    profile, key = request.profile, slot.key
    if profile.role == "events" and key == "time":
        key = "date"
    if profile.role and key == "date" and slot.preceding_word in _RANGE_PREPOSITIONS:
        start = request.text.lower().rindex(f"{slot.preceding_word} {slot.span.lower()}")
        span = request.text[start : start + len(slot.preceding_word) + 1 + len(slot.span)]
        return Comparison(get_reference(request, key), "=", (Literal(span),))
    if profile.role == "places" and key == "name" and slot.span.lower() in ("home", "work"):
        names = {row["name"].lower() for row in profile.rows}
        if slot.span.lower() not in names and slot.span.lower() in profile.columns["type"].category_values:
            key = "type"
    return Comparison(get_reference(request, key), cast("ComparisonOperator", slot.operator), (Literal(slot.literal),))


def _build_marked_conditions(request: Request) -> Predicate:
    marks = request.marks
    conditions: list[Condition] = []
    for mark, operator in (("upcoming", ">="), ("past", "<")):
        if mark in marks:
            key = marks[mark][0] if marks[mark] else "date" if request.profile.role else marks["up"][0]
            reference = get_reference(request, key)
            conditions.append(Comparison(reference, cast("ComparisonOperator", operator), (Literal("now"),)))
    for mark, operator in (("empty", "is empty"), ("filled", "is not empty")):
        for key in marks.get(mark, ()):
            conditions.append(Comparison(get_reference(request, key), cast("ComparisonOperator", operator)))
    for mark, operator in (("above", ">"), ("below", "<")):
        for key in marks.get(mark, ()):
            reference = get_reference(request, key)
            average = Query(reference.table, (Aggregate("avg", reference),))
            conditions.append(Comparison(reference, cast("ComparisonOperator", operator), (average,)))
    if "unreferenced" in marks:
        key_column, foreign_column = request.profile.children[int(marks["unreferenced"][0])]
        conditions.append(Comparison(key_column, "not in", (Query(foreign_column.table, (foreign_column,)),)))
    return tuple((condition,) for condition in conditions)


def _build_items(request: Request) -> tuple[Expression, ...]:
    profile, marks = request.profile, request.marks
    if "count" in marks:
        operand = get_reference(request, marks["count"][0]) if marks["count"] else AllColumns(profile.table)
        return (Aggregate("count", operand, bool(marks["count"])),)
    aggregates = [
        Aggregate(function, get_reference(request, key))
        for function in marks
        if function in _AGGREGATES
        for key in marks[function]
    ]
    if aggregates:
        return tuple(aggregates)
    keys = marks.get("show") or marks.get("distinct") or []
    require(profile.role or len(set(keys)) == len(keys), "one column is asked for twice")
    if "names" in marks and profile.name_key:
        keys = [profile.name_key, *keys]
    keys = order_asked_columns(request, keys)
    missing = [key for key in keys if key not in profile.columns or not profile.columns[key].is_stored]
    if missing and set(missing) >= set(keys) - {"time"} and (cue := find_cue(request, missing[0])):
        raise MissingColumnError(cue)
    return tuple(reference for key in keys for reference in _get_item_references(request, key))


def _get_item_references(request: Request, key: str) -> tuple[ColumnReference, ...]:
    reference = get_reference(request, key)
    last_name = request.profile.columns[key].last_name
    return (reference, last_name) if last_name else (reference,)


def _get_default_items(request: Request) -> tuple[Expression, ...]:
    profile = request.profile
    is_named = any(is_identifying(request, slot.key) and slot.operator == "=" for slot in request.slots)
    is_comparison = "either" in request.marks and not ORDER_MARKS.isdisjoint(request.marks)
    if profile.name_items and asks_for_name(request) and (is_comparison or not is_named) and "all" not in request.marks:
        return profile.name_items
    return (AllColumns(profile.table),)


def _build_group(request: Request, arguments: list[str]) -> tuple[Expression, ...]:
    references = _get_item_references(request, arguments[-1])
    return (DatePart(cast("DateUnit", arguments[0]), references[0]),) if len(arguments) > 1 else references


def _build_groups(request: Request) -> tuple[Expression, ...]:
    return _build_group(request, request.marks["group"]) if "group" in request.marks else ()


def _build_orderings(request: Request) -> tuple[Ordering, ...]:
    orderings = [
        Ordering(request.profile.columns[keys[0]].reference, mark in ("down", "reverse"))
        for mark, keys in request.marks.items()
        if mark in ORDER_MARKS and request.profile.columns[keys[0]].is_stored
    ]
    require(len(orderings) < 2, "two orders conflict")
    return tuple(orderings)


def _collect_unchecked(request: Request) -> tuple[Literal, ...]:
    columns = request.profile.columns
    phrases = [
        slot.span
        for slot in request.slots
        if slot.key == "unchecked" or (slot.usage == "where" and not columns[slot.key].is_stored)
    ]
    for mark, keys in request.marks.items():
        if mark in ORDER_MARKS and not columns[keys[0]].is_stored:
            require(not request.find_argument("limit") and "skip" not in request.marks, "the order is missing")
            phrases.append(find_cue(request, keys[0]) or "")
    require(all(phrases), "the unchecked constraint has no span")
    return tuple(map(Literal, phrases))


def _build_origin(request: Request) -> Query | None:
    slot = request.find_argument("near")
    if slot is None:
        return None
    column = ColumnReference("places", "type" if slot.operator == "type" else "name")
    return Query("places", (AllColumns("places"),), where=((Comparison(column, "=", (Literal(slot.span),)),),))


def _get_verb(request: Request) -> QueryVerb:
    marks = request.marks
    if "navigate" in marks:
        return "navigate"
    if not marks.keys().isdisjoint({"count", "group", *_AGGREGATES}):
        return "select"
    if "exists" in marks and (request.profile.role == "weather" or "show" not in marks):
        return "exists"
    return "list" if "list" in marks and request.profile.role else "select"
