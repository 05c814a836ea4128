"""The opening screen and `/kb`: the tables, and questions about them."""

from rowtalk.cli_chat.chat.conversation import Conversation
from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.cli_chat.display.text import StyledLine, create_line, fit_text, get_terminal_width, measure_width
from rowtalk.kb_store.database.schema import Table
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.rendering.suggestions import suggest_questions

WELCOME_TABLE_COUNT = 8
WELCOME_SUGGESTION_COUNT = 4
WELCOME_MAX_COUNTED_ROWS = 100_000  # so that counting does not delay the first prompt
_MAX_NAME_WIDTH = 30


def draw_welcome(conversation: Conversation) -> list[StyledLine]:
    kb, width = conversation.assistant.kb, get_terminal_width()
    tables = kb.schema.tables
    descriptions = _describe_tables(kb, tables[:WELCOME_TABLE_COUNT], WELCOME_MAX_COUNTED_ROWS)
    lines = [_draw_heading(conversation, conversation.settings.kb.name)]
    lines += [create_line(fit_text(description, width).rstrip()) for description in descriptions]
    if len(tables) > WELCOME_TABLE_COUNT:
        lines.append(create_line(f"  and {len(tables) - WELCOME_TABLE_COUNT:,} more; /kb lists them", "muted"))
    suggestions = draw_suggestions(conversation, WELCOME_SUGGESTION_COUNT)
    return [*lines, *suggestions, create_line("/help lists the commands.", "muted")]


def draw_kb_details(conversation: Conversation) -> list[StyledLine]:
    kb, settings = conversation.assistant.kb, conversation.settings
    lines = _describe_tables(kb, kb.schema.tables)
    lines += [
        f"  {key.table}.{', '.join(key.columns)} -> {key.target_table}.{', '.join(key.target_columns)}"
        for key in conversation.get_catalog().foreign_keys
    ]
    lines += [f"  {column} defaults to {value}" for column, value in settings.defaults.items()]
    return [_draw_heading(conversation, str(settings.kb)), *map(create_line, lines)]


def draw_suggestions(conversation: Conversation, count: int) -> list[StyledLine]:
    questions = suggest_questions(conversation.get_catalog(), count)
    if not conversation.assistant.kb.is_writable:
        questions = [question for question in questions if question.endswith("?")]  # the others are writes
    return (
        [create_line("Try", "heading"), *(create_line(f"  {question}") for question in questions)] if questions else []
    )


def _draw_heading(conversation: Conversation, name: str) -> StyledLine:
    return [("heading", name), ("muted", "" if conversation.assistant.kb.is_writable else " (read-only)")]


def _describe_tables(kb: KnowledgeBase, tables: tuple[Table, ...], max_counted_rows: int | None = None) -> list[str]:
    if not tables:
        return ["  There are no tables. Add one with `rowtalk kb import`."]
    names = [sanitize_text(table.name) for table in tables]
    sizes = [_describe_size(kb, table, max_counted_rows) for table in tables]
    name_width, size_width = min(_MAX_NAME_WIDTH, max(map(measure_width, names))), max(map(len, sizes))
    return [
        f"  {name}{' ' * (name_width - measure_width(name))}  {size:>{size_width}}  "
        + sanitize_text(", ".join(column.name for column in table.columns))
        for table, name, size in zip(tables, names, sizes, strict=True)
    ]


def _describe_size(kb: KnowledgeBase, table: Table, max_counted_rows: int | None) -> str:
    """A view is not counted, because its query may be slow."""
    if table.is_view:
        return "view"
    source = kb.get_table_sql(table.name)
    if max_counted_rows:
        source = f"(SELECT 1 FROM {source} LIMIT {max_counted_rows + 1})"
    try:
        ((row_count,),) = kb.execute(f"SELECT count(*) FROM {source}")
    except RowtalkError:
        return "? rows"
    if max_counted_rows and row_count > max_counted_rows:
        return f"{max_counted_rows:,}+ rows"
    return f"{row_count:,} {'row ' if row_count == 1 else 'rows'}"
