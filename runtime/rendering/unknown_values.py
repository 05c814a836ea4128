"""Words for text literals that equal no stored value, which may mean that the question was misunderstood."""

from dataclasses import dataclass

from rowtalk.runtime.context.labels import pluralize_noun
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.execution.executor import Executor
from rowtalk.runtime.query.names import get_column
from rowtalk.runtime.query.traversal import find_nodes, iterate_comparisons
from rowtalk.runtime.query.tree import AllColumns, ColumnReference, Comparison, Literal, Query, TextValue
from rowtalk.runtime.rendering.descriptions import quote_words
from rowtalk.runtime.rendering.expressions import get_label, get_row_noun
from rowtalk.runtime.rendering.phrases import Enumeration, Phrase, Quotation

MAX_LISTED_VALUES = 6


@dataclass(frozen=True, slots=True)
class UnknownValue:
    column: ColumnReference
    text: str
    is_required: bool  # every result row would have to hold it


def find_unknown_values(statement: Query, context: TurnContext) -> list[UnknownValue]:
    """Return the `=` and `!=` literals in any `where` of `statement` that match no row of their table."""
    unknown_values = []
    for query in find_nodes(statement, Query):
        for comparison in iterate_comparisons(query.where):
            match comparison:
                case Comparison(ColumnReference() as column, "=" | "!=", (Literal(text, TextValue([])) as literal,)):
                    # A column outside the value index has no spellings, although its cells may match.
                    where = ((Comparison(column, "=", (literal,)),),)
                    if not Executor(context, {}).has_rows(
                        Query(column.table, (AllColumns(column.table),), where=where)
                    ):
                        is_required = where[0] in statement.where and not statement.set_operator
                        unknown_values.append(UnknownValue(column, text, is_required))
    return list(dict.fromkeys(unknown_values))


def describe_unknown_value(value: UnknownValue, context: TurnContext) -> Phrase:
    """Return 'no expense has the category "food".', and the stored values if the column has only a few."""
    table, column = context.catalog.tables[value.column.table], get_column(context.catalog, value.column)
    label = get_label(column).removeprefix(f"{table.label} ")
    sentence = [f"no {get_row_noun(table)} has the {label} ", quote_words(value.text), "."]
    if table.role or not column.stored.is_category or column.name in table.name_columns:
        return sentence
    stored_values = context.kb.get_category_values(table.name, column.name)
    if not 1 < len(stored_values) <= MAX_LISTED_VALUES:
        return sentence
    return [sentence, f" The {pluralize_noun(label)} are ", Enumeration([*map(Quotation, stored_values)]), "."]
