"""Comparisons of date and time columns with a `TimeValue`."""

from dataclasses import dataclass
from datetime import date, timedelta

from rowtalk.runtime.query.compiler.expressions import SqlValue, build_weekday_sql
from rowtalk.runtime.query.compiler.scope import Scope
from rowtalk.runtime.query.errors import UnparsableLiteralError
from rowtalk.runtime.query.names import find_role_column, get_column
from rowtalk.runtime.query.tree import ColumnReference, DatePart, Expression, Literal, NumberValue
from rowtalk.runtime.values.time_value import MINUTES_PER_DAY, NOON, TimeValue

_DATE_FORMATS = {"day": "%d", "month": "%m", "year": "%Y", "weekday": "%w"}
_RELATION_DIRECTIONS = {"before": "<", "until": "<", "after": ">", "since": ">"}


@dataclass(frozen=True, slots=True)
class _MomentKeys:
    """The SQL keys of a row's moment. At least one of `day` and `minute` is set."""

    day: str | None
    minute: str | None
    end_minute: str | None = None  # of an event, which matches a time while it is under way


def compile_temporal_comparison(
    scope: Scope, left: Expression, value: SqlValue, operator: str, literal: Literal
) -> str:
    """`operator` is "=" or an inequality. `value` is the compiled `left`."""
    moment = literal.value
    if isinstance(left, DatePart) and (left.unit == "weekday" or isinstance(moment, NumberValue)):
        return _compare_date_part(scope, left, value, operator, literal)
    column = left.column if isinstance(left, DatePart) else left if isinstance(left, ColumnReference) else None
    if column:
        keys, role = _get_moment_keys(scope, column), scope.catalog.tables[column.table].role
    else:
        keys, role = _MomentKeys(None, value.key) if value.kind == "time" else _MomentKeys(value.key, None), None
    if isinstance(moment, TimeValue):
        if moment.is_now:
            moment = _get_now(scope, keys, means_today=operator == "=" and role != "events")
        elif moment.relation and _RELATION_DIRECTIONS[moment.relation] == operator[0]:
            operator = "="  # in `date < "before noon"`, the range is already the open one
        constrains_day = moment.days or moment.weekdays
        if not constrains_day and not keys.minute and role == "weather":
            return "1"  # a daily forecast covers every time of day
        is_comparable = keys.day if constrains_day else moment.minutes and keys.minute
        if is_comparable and operator == "=":
            return _match_moment(scope, keys, moment)
        if is_comparable and (moment.days or not moment.weekdays):
            return _compare_moment(scope, keys, operator, moment)
    raise UnparsableLiteralError(literal.text, "time" if value.kind == "time" else "date", column)


def _get_now(scope: Scope, keys: _MomentKeys, *, means_today: bool) -> TimeValue:
    """Read the clock here, so that a remembered "now" follows it."""
    now = scope.context.now
    minutes = None if keys.day and means_today else (now.hour * 60 + now.minute,) * 2
    return TimeValue((now.date(), now.date()) if keys.day else None, minutes, is_now=True)


def _get_moment_keys(scope: Scope, reference: ColumnReference) -> _MomentKeys:
    """A date column pairs with its table's time column, and a time column with the date column."""
    column, key = get_column(scope.catalog, reference).stored, scope.get_key_sql(reference)
    table = scope.catalog.tables[reference.table]
    other_kind = "time" if column.kind == "date" else "date"
    candidates = [table.role_columns.get(other_kind), *table.columns.values()]
    other = next((candidate for candidate in candidates if candidate and candidate.stored.kind == other_kind), None)
    other_key = scope.get_key_sql(ColumnReference(table.name, other.name)) if other else None
    if column.kind == "time":
        return _MomentKeys(other_key, key)
    end = find_role_column(table, "end_time")
    end_key = scope.get_key_sql(end) if end and table.columns[end.column].stored.kind == "time" else None
    return _MomentKeys(key, scope.get_time_key_sql(reference) if column.has_time else other_key, end_key)


def _match_moment(scope: Scope, keys: _MomentKeys, moment: TimeValue) -> str:
    """The SQL form of `TimeValue.contains`, in which an ambiguous hour matches both halves of the day."""
    terms = []
    if keys.day and moment.weekdays:
        terms.append(f"{build_weekday_sql(keys.day)} IN ({', '.join(map(scope.bind_value, moment.weekdays))})")
    if keys.minute and moment.minutes and moment.days and moment.is_continuous:
        terms += [_compare_moment(scope, keys, operator, moment) for operator in (">=", "<=")]
        return f"({' AND '.join(terms)})"
    if keys.day and moment.days:
        terms.append(_compare_range(scope, keys.day, "=", moment.days))
    if keys.minute and moment.minutes:
        shifts = (0, NOON) if moment.has_ambiguous_hour and not moment.relation else (0,)
        end_minute = None if moment.relation else keys.end_minute
        readings = [_match_minutes(scope, keys.minute, end_minute, moment.minutes, shift) for shift in shifts]
        terms.append(f"({' OR '.join(readings)})")
    return f"({' AND '.join(terms)})"


def _compare_moment(scope: Scope, keys: _MomentKeys, operator: str, moment: TimeValue) -> str:
    has_minutes = keys.minute and moment.minutes
    time_sql = _compare_range(scope, keys.minute, operator, moment.minutes) if keys.minute and moment.minutes else "1"
    if not (keys.day and moment.days):
        return time_sql
    if not has_minutes:
        return _compare_range(scope, keys.day, operator, moment.days)
    if moment.is_continuous or (moment.is_now and ">" in operator):
        time_sql = f"coalesce({time_sql}, 1)"  # a row with no time lasts all day
    bound = scope.bind_value(moment.days[operator in (">", "<=")].isoformat())
    return f"({keys.day} {operator[0]} {bound} OR {keys.day} = {bound} AND {time_sql})"


def _compare_range(scope: Scope, key: str, operator: str, bounds: tuple[date, date] | tuple[int, int]) -> str:
    low, high = (bound.isoformat() if isinstance(bound, date) else bound for bound in bounds)
    if operator == "=" and low != high:
        return f"{key} BETWEEN {scope.bind_value(low)} AND {scope.bind_value(high)}"
    return f"{key} {operator} {scope.bind_value(high if operator in ('>', '<=') else low)}"


def _match_minutes(scope: Scope, start: str, end: str | None, minutes: tuple[int, int], shift: int) -> str:
    """Match a `start` inside `minutes`, which may span midnight, or an interval that is under way when they begin."""
    low, high = ((minute + shift) % MINUTES_PER_DAY for minute in minutes)
    if low <= high:
        sql = _compare_range(scope, start, "=", (low, high))
    else:
        sql = f"{start} >= {scope.bind_value(low)} OR {start} <= {scope.bind_value(high)}"
    if end:
        bound = scope.bind_value(low)
        sql += f" OR {start} < {bound} AND ({end} > {bound} OR {end} < {start})"
    return sql


def _compare_date_part(scope: Scope, left: DatePart, value: SqlValue, operator: str, literal: Literal) -> str:
    """Compare a weekday, a day of the month or a month of the year, in any week, month or year."""
    match literal.value:
        case NumberValue(amount):
            part = f"CAST(strftime('{_DATE_FORMATS[left.unit]}', {scope.get_key_sql(left.column)}) AS INTEGER)"
            return f"{part} {operator} {scope.bind_value(amount)}"
        case TimeValue(weekdays=weekdays) if weekdays:
            pass
        case TimeValue(days=(first, last)) if first <= last:
            weekdays = tuple((first + timedelta(days)).weekday() for days in range(min((last - first).days + 1, 7)))
        case _:
            raise UnparsableLiteralError(literal.text, "date", left.column)
    if operator == "=":
        return f"{value.key} IN ({', '.join(map(scope.bind_value, weekdays))})"
    return _compare_range(scope, value.key, operator, (min(weekdays), max(weekdays)))
