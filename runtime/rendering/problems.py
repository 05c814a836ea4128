"""Replies for statements that could not be resolved or executed. None of them claims that no row matches."""

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.context.labels import pluralize_noun, split_name
from rowtalk.runtime.query import errors
from rowtalk.runtime.query.names import get_column, get_table
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.descriptions import QueryDescriber, quote_words
from rowtalk.runtime.rendering.phrases import Message, Phrase, join_with_conjunction

_EXPECTED_VALUES = {
    "number": "a number",
    "date": "a date",
    "time": "a time",
    "unit": "a quantity in a unit that I can compare",
    "rank": "a value that I can rank",
}


def render_query_error(error: RowtalkError, formatter: CellFormatter) -> Message:
    catalog = formatter.context.catalog

    def name_rows(table_name: str) -> str:
        return pluralize_noun(get_table(catalog, table_name).label)

    match error:
        case errors.UnparsableLiteralError():
            expected = _EXPECTED_VALUES[error.expected]
            return Message(["I couldn't read ", quote_words(error.text), f" as {expected}."], "out_of_scope")
        case errors.MissingDefaultError():
            return Message(f"For which {get_column(catalog, error.column).label}?", is_question=True)
        case errors.MissingPositionError():
            return Message("I don't know your position, so I can't work out distances.", "out_of_scope")
        case errors.MissingOriginError():
            origin = QueryDescriber(formatter.context, error.query).describe_query()
            return Message(["I have no coordinates for the ", origin, "."], "no_match")
        case errors.NoJoinPathError():
            tables = f"{name_rows(error.table)} and {name_rows(error.other_table)}"
            return Message(f"I can't answer that, because no foreign key connects {tables}.", "out_of_scope")
        case errors.AmbiguousJoinError():
            keys = [split_name(alternative.foreign_key.columns[0]) for alternative in error.alternatives]
            return Message(["Should I match them by ", join_with_conjunction(keys, "or"), "?"], is_question=True)
        case errors.UnknownRowError():
            listed = f"I only mentioned {error.row_count}. " if error.row_count else ""
            return Message(f"{listed}Which one do you mean?", is_question=True)
        case errors.StaleRowError():
            name: Phrase = formatter.quote_name(error.record) if error.record.table in catalog.tables else ""
            return Message([name or "That row", " is no longer there."], "no_match")
        case errors.EmptyCellError():
            name = formatter.quote_name(error.record) if error.record.table in catalog.tables else ""
            return Message([f"I have no {split_name(error.column)} for ", name or "that row", "."], "no_match")
        case errors.QueryTimeoutError():
            return Message("That query took too long, so I stopped it. Try a narrower question.", "out_of_scope")
    return Message(f"I can't compute that: {str(error).rstrip('.')}.", "out_of_scope")
