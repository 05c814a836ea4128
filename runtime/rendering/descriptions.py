"""Words for the parts of a resolved query. They are derived from the tree, so they cannot disagree with it."""

from dataclasses import dataclass

from rowtalk.runtime.context.labels import pluralize_noun
from rowtalk.runtime.query.names import get_table
from rowtalk.runtime.query.traversal import is_aggregated
from rowtalk.runtime.query.tree import (
    AllColumns,
    CellReference,
    ColumnReference,
    Comparison,
    Condition,
    Default,
    Expression,
    Literal,
    NumberValue,
    Operand,
    Predicate,
    Query,
    Record,
    RowCondition,
    RowReference,
    TextValue,
)
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.dates import describe_time_comparison
from rowtalk.runtime.rendering.expressions import ExpressionDescriber
from rowtalk.runtime.rendering.phrases import Phrase, Quotation, join_phrases, join_with_conjunction
from rowtalk.runtime.rendering.quantities import format_quantity
from rowtalk.runtime.values.time_value import TimeValue

MAX_LISTED_SPELLINGS = 3

_OPERATOR_WORDS = {
    "=": "is", "!=": "is not", "<": "is under", "<=": "is at most", ">": "is over", ">=": "is at least",
    "between": "is between", "in": "is among", "not in": "is not among", "not contains": "does not contain",
}  # fmt: skip
_SET_OPERATOR_WORDS = {"union": ", together with ", "intersect": ", that are also among ", "except": ", except "}


@dataclass(frozen=True, slots=True)
class QueryDescriber(ExpressionDescriber):
    @property
    def returns_one_extreme(self) -> bool:
        """Whether the query is a superlative: one sort key, and a limit of 1."""
        return len(self.query.order_by) == 1 and self.get_limit() == 1 and not self.query.offset

    def get_limit(self) -> int | None:
        value = self.query.limit and self.query.limit.value
        return int(value.amount) if isinstance(value, NumberValue) else None

    def describe_query(self, filter_phrase: Phrase | None = None) -> Phrase:
        """Return a noun phrase without an article: "total amount where category is groceries, in February 2027".

        `filter_phrase` replaces the generic words for the conditions.
        """
        query = self.query
        keys = self.describe_expressions(query.group_by)
        items = [item for item in query.items if not self.is_group_key(item)]
        if keys and self.returns_one_extreme and items == [query.order_by[0].expression] and len(query.items) > 1:
            items = []  # the words for the order name the total
        subject = self._describe_items(items or [item for item in query.items if self.is_group_key(item)])
        grouping = [" by ", join_with_conjunction(keys)] if keys and items else ""
        having = (
            [", where " if query.where or items else " where ", self.describe_predicate(query.having)]
            if query.having
            else ""
        )
        conditions = self.describe_filter() if filter_phrase is None else filter_phrase
        match query.where:
            case [[RowCondition(RowReference(row=Record() as row), False)]] if row.table == query.table:
                if not (query.near or is_aggregated(query)):
                    is_whole_row = isinstance(subject, str) and subject in (
                        self.row_noun,
                        pluralize_noun(self.row_noun),
                    )
                    subject, conditions = "details" if is_whole_row else subject, [" of ", self.describe_record(row)]
        parts: list[Phrase] = [subject, grouping, conditions, having, self._describe_order()]
        if query.set_operator and query.set_operand:
            operand = QueryDescriber(self.context, query.set_operand).describe_query()
            parts += [_SET_OPERATOR_WORDS[query.set_operator], operand]
        return parts

    def describe_filter(self) -> list[Phrase]:
        """Return the words for the joined tables, `where` and `near`, with a leading space."""
        query = self.query
        times = [phrase for clause in query.where if (phrase := self._describe_unlabelled_time(clause))]
        others = tuple(clause for clause in query.where if not self._describe_unlabelled_time(clause))
        parts: list[Phrase] = [["where ", self.describe_predicate(others)] if others else "", *times]
        if query.near:
            parts.append(["measured from the ", QueryDescriber(self.context, query.near).describe_query()])
        joined = [pluralize_noun(get_table(self.context.catalog, name).label) for name in query.joined_tables]
        conditions = join_phrases(", ", parts)
        return [[" with ", join_with_conjunction(joined)] if joined else "", [" ", conditions] if conditions else ""]

    def describe_predicate(self, predicate: Predicate) -> Phrase:
        return join_phrases(" and ", [self._describe_clause(clause, len(predicate) > 1) for clause in predicate])

    def describe_operand(self, operand: Operand) -> Phrase:
        match operand:
            case Literal(text, TextValue(spellings)) if spellings:
                distinct = list({spelling.casefold(): spelling for spelling in reversed(spellings)}.values())[::-1]
                if len(distinct) > MAX_LISTED_SPELLINGS:
                    return [f"any of {len(distinct)} values matching ", quote_words(text)]
                return join_with_conjunction([Quotation(spelling.strip()) for spelling in distinct], "or")
            case Literal(_, NumberValue(amount, unit)):
                return Quotation(format_quantity(amount, unit))
            case Literal(text, _):
                return Quotation(text)
            case Query():
                return ["the ", QueryDescriber(self.context, operand).describe_query()]
            case ColumnReference():
                return self.describe_expression(operand)
            case CellReference():
                return f"that {operand.column}"
            case Default():
                return "the default"

    def describe_record(self, record: Record | None) -> Phrase:
        table = self.context.catalog.tables.get(record.table) if record else None
        if record is None or table is None:
            return f"that {self.row_noun}"
        return CellFormatter(self.context).quote_name(record) or f"that {table.label}"

    def _describe_items(self, items: list[Expression]) -> Phrase:
        query, table = self.query, get_table(self.context.catalog, self.query.table)
        names = [ColumnReference(table.name, name) for name in table.name_columns]
        rows = pluralize_noun(self.row_noun, 1 if self.get_limit() == 1 else 2)
        lists_rows = query.verb == "exists" and not (query.distinct or is_aggregated(query))
        if lists_rows or items in ([AllColumns(table.name)], names):
            return rows
        labels = join_with_conjunction(self.describe_expressions(items))
        if is_aggregated(query):
            is_group_list = all(map(self.is_group_key, items)) and len(self.describe_expressions(items)) == 1
            is_plural = is_group_list and self.get_limit() != 1
            return pluralize_noun(self.describe_expressions(items)[0]) if is_plural else labels
        if query.distinct:
            return ["distinct ", labels, " values of ", rows]
        is_one_row = any(
            isinstance(clause[0], RowCondition) and not clause[0].negated for clause in query.where if len(clause) == 1
        )
        return labels if is_one_row else [labels, " of the " if self.get_limit() == 1 else " of ", rows]

    def _describe_order(self) -> Phrase:
        query, limit = self.query, self.get_limit()
        if self.returns_one_extreme:
            separator = "," if query.where or query.having else ""
            return f"{separator} with the {self.describe_extreme(query.order_by[0])}"
        order = ", then ".join(map(self.describe_ordering, query.order_by))
        if limit is None:
            page = f" (from number {query.offset + 1})" if query.offset else ""
        elif query.offset:
            page = f" (number {query.offset + 1}{f' to {query.offset + limit}' if limit > 1 else ''})"
        else:
            page = f" ({'top' if order else 'first'} {limit})"
        return (f", {order}" if order else "") + page

    def _describe_clause(self, clause: tuple[Condition, ...], has_siblings: bool) -> Phrase:
        equalities = [item for item in clause if isinstance(item, Comparison) and item.operator == "="]
        if len(equalities) == len(clause) > 1 and len({item.left for item in equalities}) == 1:
            values = [self._describe_relation(item, omits_verb=True) for item in equalities]
            return [self.describe_expression(equalities[0].left), " is ", join_with_conjunction(values, "or")]
        alternatives = join_phrases(" or ", [self._describe_condition(condition) for condition in clause])
        return ["either ", alternatives] if has_siblings and len(clause) > 1 else alternatives

    def _describe_condition(self, condition: Condition) -> Phrase:
        if isinstance(condition, RowCondition):
            record = condition.row.row
            table = self.context.catalog.tables.get(record.table) if record else None
            subject = table.label if table else self.row_noun
            return [f"the {subject} is {'not ' * condition.negated}", self.describe_record(record)]
        label = self.describe_expression(condition.left)
        match condition:
            case Comparison(ColumnReference(table_name, column_name), "=" | "!=", (Literal(text),)) if " " in text:
                name_columns = self.context.catalog.tables[table_name].name_columns
                if len(name_columns) == 2 and column_name == name_columns[0]:  # the literal is a full name
                    label = "name" if table_name == self.query.table else self.context.catalog.tables[table_name].label
        return [label, " ", self._describe_relation(condition)]

    def _describe_relation(self, comparison: Comparison, *, omits_verb: bool = False) -> Phrase:
        """Return the words after the left operand: "is under $20"."""
        if time_phrase := self.describe_time(comparison):
            return ["" if omits_verb else "is ", time_phrase]
        is_substring = comparison.operator in ("contains", "not contains", "starts with", "ends with")
        operands = [
            quote_words(operand.text)
            if is_substring and isinstance(operand, Literal)
            else self.describe_operand(operand)
            for operand in comparison.operands
        ]
        verb = "" if omits_verb else _OPERATOR_WORDS.get(comparison.operator, comparison.operator)
        return join_phrases(" ", [verb, join_phrases(" and ", operands)])

    def describe_time(self, comparison: Comparison) -> Phrase:
        """Return "before March 3" for a comparison with dates or times, else an empty phrase."""
        values = [
            operand.value
            for operand in comparison.operands
            if isinstance(operand, Literal) and isinstance(operand.value, TimeValue)
        ]
        if not values or len(values) != len(comparison.operands):
            return ""
        return Quotation(describe_time_comparison(comparison.operator, values, self.context.now.date()))

    def _describe_unlabelled_time(self, clause: tuple[Condition, ...]) -> Phrase:
        """A condition on a table's only date column needs no label."""
        condition = clause[0]
        if len(clause) == 1 and isinstance(condition, Comparison) and self._is_only_date_column(condition.left):
            return self.describe_time(condition)
        return ""


def quote_words(text: str) -> Phrase:
    return ['"', Quotation(text), '"']
