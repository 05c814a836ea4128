"""The stored spellings that a text literal names."""

from collections.abc import Iterable, Sequence

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.knowledge_base import Match
from rowtalk.kb_store.parsing.text import normalize
from rowtalk.kb_store.parsing.word_forms import FUNCTION_WORDS, get_inflections
from rowtalk.runtime.context.catalog import CatalogColumn
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.resolution.spelling_groups import find_group_spellings, is_specific_condition
from rowtalk.runtime.query.tree import TextValue

NO_MATCH = TextValue(())

_MAX_TITLES = 20_000
_FLAG_BY_WORD = dict.fromkeys(("1", "yes", "y", "true", "t"), True) | dict.fromkeys(
    ("0", "no", "n", "false", "f"), False
)
_GENERIC_EVENT_NOUNS = frozenset({"appointment", "meeting", "event", "reminder", "activity", "session", "booking"})


def parse_flag(text: str) -> bool | None:
    return _FLAG_BY_WORD.get(text.strip().lower())


def resolve_text(text: str, column: CatalogColumn, context: TurnContext) -> TextValue:
    """Try whole values, synonyms, parts of values and typos, then full names and the words of an event's title."""
    words = normalize(text).split()
    matches = context.kb.match_values(words, context.known_words) if words else []
    value = _choose_match(_find_covering_matches(matches, column, words, 0, len(words)))
    if spellings := find_group_spellings(" ".join(words), column, context):
        matched = () if value.is_fuzzy or (value.is_partial and column.role_name != "condition") else value.spellings
        return TextValue(_collect_spellings((*matched, *spellings)))
    if is_exact(value) or (is_specific_condition(" ".join(words), column) and not value.is_fuzzy):
        return value
    if spellings := _find_flag_spellings(text, column, context):
        return TextValue(spellings)
    if (not value.spellings or value.is_fuzzy) and (spellings := _find_synonym_spellings(words, column, context)):
        return TextValue(spellings)
    full_name = _resolve_full_name(words, matches, column, context)
    if full_name.spellings and (not value.spellings or (value.is_fuzzy and not full_name.is_fuzzy)):
        return full_name
    if column.role_name == "event" and (not value.spellings or (value.is_partial and not value.is_fuzzy)):
        titles = _find_titles(words, column, context)
        return TextValue(titles, is_partial=True) if titles else value
    return value


def resolve_substring(text: str, column: CatalogColumn, context: TurnContext) -> TextValue:
    """Return the values that contain `text` in another form, such as a plural or with accents."""
    words = normalize(text).split()
    matches = context.kb.match_values(words, context.known_words) if words else []
    covering = [
        match
        for match in _find_covering_matches(matches, column, words, 0, len(words))
        if not match.fuzzy and match.end - match.start == len(words)
    ]
    spellings = _collect_spellings(value for match in covering for value in match.values)
    return TextValue(tuple(value for value in spellings if text.lower() not in value.lower()), is_partial=True)


def is_exact(value: TextValue) -> bool:
    return bool(value.spellings) and not value.is_partial and not value.is_fuzzy


def _find_covering_matches(
    matches: Sequence[Match], column: CatalogColumn, words: Sequence[str], start: int, end: int
) -> list[Match]:
    """Return the column's matches within `words[start:end]` that leave only function words uncovered."""
    return [
        match
        for match in matches
        if (match.table, match.column) == (column.table, column.name)
        and start <= match.start
        and match.end <= end
        and all(_is_ignorable(word) for word in (*words[start : match.start], *words[match.end : end]))
    ]


def _is_ignorable(word: str) -> bool:
    return word in FUNCTION_WORDS and word not in ("no", "not")


def _choose_match(matches: Sequence[Match]) -> TextValue:
    def get_rank(match: Match) -> tuple[bool, bool, int]:
        return match.partial, match.fuzzy, match.start - match.end

    if not matches:
        return NO_MATCH
    best = min(map(get_rank, matches))
    spellings = _collect_spellings(value for match in matches if get_rank(match) == best for value in match.values)
    return TextValue(spellings, is_partial=best[0], is_fuzzy=best[1])


def _collect_spellings(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values))


def _find_flag_spellings(text: str, column: CatalogColumn, context: TurnContext) -> tuple[str, ...]:
    flag = parse_flag(text)
    if flag is None or not column.stored.is_category:
        return ()
    values = context.kb.get_category_values(column.table, column.name)
    if any(parse_flag(value) is None for value in values):
        return ()
    return tuple(value for value in values if parse_flag(value) == flag)


def _find_synonym_spellings(words: Sequence[str], column: CatalogColumn, context: TurnContext) -> tuple[str, ...]:
    if not words:
        return ()
    content_start = next((index for index, word in enumerate(words) if not _is_ignorable(word)), 0)
    phrases = (
        " ".join([*words[start:-1], last_word])
        for start in (0, content_start)
        for last_word in (words[-1], *get_inflections(words[-1]))
    )
    for phrase in dict.fromkeys(phrases):
        for table, name, meanings in context.catalog.value_synonyms.get(phrase, ()):
            for meaning in meanings if (table, name) == (column.table, column.name) else ():
                meaning_words = normalize(meaning).split()
                matches = context.kb.match_values(meaning_words, meaning_words)
                value = _choose_match(_find_covering_matches(matches, column, meaning_words, 0, len(meaning_words)))
                if is_exact(value):
                    return _collect_spellings((*value.spellings, *find_group_spellings(meanings[0], column, context)))
    return ()


def _resolve_full_name(
    words: Sequence[str], matches: Sequence[Match], column: CatalogColumn, context: TurnContext
) -> TextValue:
    """On the first of two name columns, read `words` as a first and a last name, or as a last name alone."""
    table = context.catalog.tables[column.table]
    if len(table.name_columns) != 2 or table.name_columns[0] != column.name:
        return NO_MATCH
    first_sql, last_sql = (f"t.{quote_identifier(name)}" for name in table.name_columns)
    for split in reversed(range(len(words))):
        first = _choose_match(_find_covering_matches(matches, column, words, 0, split))
        last = _choose_match(
            _find_covering_matches(matches, table.columns[table.name_columns[1]], words, split, len(words))
        )
        if not last.spellings or (split and not first.spellings):
            continue
        condition = f"{last_sql} IN ({', '.join('?' * len(last.spellings))})"
        condition += f" AND {first_sql} IN ({', '.join('?' * len(first.spellings))})" if split else ""
        source = context.kb.get_table_sql(table.name)
        sql = f"SELECT DISTINCT {first_sql} || ' ' || {last_sql} FROM {source} AS t WHERE {condition}"
        rows = context.kb.execute(sql, (*last.spellings, *first.spellings))
        if names := tuple(name for (name,) in rows if name):
            return TextValue(names, not split or first.is_partial or last.is_partial, first.is_fuzzy or last.is_fuzzy)
    return NO_MATCH


def _find_titles(words: Sequence[str], column: CatalogColumn, context: TurnContext) -> tuple[str, ...]:
    """Return the titles that have all content words of the literal, else all of its specific ones, else only those."""
    content_words = [word for word in words if not _is_ignorable(word)]
    forms = [{word, *get_inflections(word)} for word in content_words]
    specific_forms = [word_forms for word_forms in forms if not word_forms & _GENERIC_EVENT_NOUNS]
    sql = f"SELECT DISTINCT t.{quote_identifier(column.name)} FROM {context.kb.get_table_sql(column.table)} AS t"
    titles = {
        title: set(normalize(title).split()) - FUNCTION_WORDS
        for (title,) in context.kb.execute(sql, max_rows=_MAX_TITLES)
        if isinstance(title, str)
    }
    for required in filter(None, (forms, specific_forms)):
        if found := tuple(title for title, title_words in titles.items() if all(title_words & one for one in required)):
            return found
    all_forms = set().union(*forms)
    return tuple(
        title
        for title, title_words in titles.items()
        if title_words <= all_forms and title_words - _GENERIC_EVENT_NOUNS
    )
