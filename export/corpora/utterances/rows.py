"""Generates a database for labelled conversations, and adapts their literals to its stored values."""

import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from rowtalk.export.corpora.utterances.categories import find_phrase_category, get_singular_forms
from rowtalk.export.corpora.utterances.conversation import Conversation
from rowtalk.export.corpora.utterances.rules.notation import format_condition
from rowtalk.export.simulator.databases import RoleDatabase, generate_role_database
from rowtalk.export.simulator.role_values import ROLE_COLUMNS, Category, find_category
from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.dialogs import Cells, Tables
from rowtalk.runtime.values.formatting import format_time
from rowtalk.runtime.values.time_parser import parse_time_value

PRESENCE_RATE = 0.75
_STRING = r'"(?:[^"\\]|\\.)*"'
_COMPARISON = re.compile(rf"(\w+) (!?=) ({_STRING})")
_CATEGORY_COLUMNS = ("type", "traffic", "condition", "food", "area", "price")
_TITLE_MODIFIERS = ("", "", "team", "client", "bank", "school", "planning")
_EVENT_VERBS = ("add", "change", "cancel", "free")


class Comparison(NamedTuple):
    column: str
    text: str


def get_table(command: str) -> str | None:
    match = re.search(r" from (\w+)", re.sub(_STRING, "", command))
    return match[1] if match else "events" if command.split()[0] in _EVENT_VERBS else None


def find_comparisons(command: str) -> list[Comparison]:
    return [Comparison(match[1], json.loads(match[3])) for match in _COMPARISON.finditer(command)]


def generate_database(
    conversations: Sequence[Conversation], now: datetime, rng: random.Random, presence_rate: float = PRESENCE_RATE
) -> RoleDatabase:
    """Return a database that has every column that is used, and the values of `presence_rate` of the conversations."""
    required: Tables = {}
    used_columns: set[tuple[str, str]] = set()
    for conversation in conversations:
        commands = [command for turn in conversation.turns for command in turn.commands]
        has_follow_up = any("#" in command or command == "more" for command in commands)
        is_present = has_follow_up or rng.random() < presence_rate
        user_words = f" {normalize(' '.join(turn.user for turn in conversation.turns))} "
        for command in dict.fromkeys(commands):
            if (table := get_table(command)) is None:
                continue
            rows = required.setdefault(table, [])
            if command.split()[0] not in ("add", "free"):
                clauses = re.sub(_STRING, "", command).partition(" set ")[0]
                used_columns |= {(table, word) for word in re.findall(r"\w+", clauses) if word in ROLE_COLUMNS[table]}
            is_implied = any(f" {normalize(text)} " not in user_words for _, text in find_comparisons(command))
            # Without the row, a restaurant would be looked up in the other table.
            if is_present or is_implied or (table == "places" and "restaurant" in command):
                for row in _build_rows(table, command, conversation.stored_values, required, now, rng):
                    if table == "events" and row and (noun := re.search(r" (meeting|appointment)", user_words)):
                        row.setdefault("event", f"{rng.choice(_TITLE_MODIFIERS)} {noun[1]}".strip())
                    if row and not any(row.items() <= other.items() for other in rows):
                        rows += [row] * (rng.randint(2, 6) if "more" in commands and table == "restaurants" else 1)
    while True:
        database = generate_role_database(rng, now, required)
        stored = {(table, column) for table, rows in database.tables.items() for column in rows[0]}
        if used_columns <= stored | ({("places", "distance")} if database.position else set()):
            return database


def adapt_literals(command: str, tables: Tables, stored_values: Mapping[str, str]) -> str:
    """Replace each synonym of a category value with the spelling that `tables` stores."""
    table = get_table(command)

    def replace(match: re.Match[str]) -> str:
        column, text = match[1], json.loads(match[3])
        cells = list(dict.fromkeys(row.get(column, "") for row in tables.get(table or "", ())))
        is_category = column in _CATEGORY_COLUMNS or (table, column) == ("weather", "location")
        if not is_category or any(normalize(cell) in get_singular_forms(normalize(text)) for cell in cells):
            return match[0]
        category = _find_category(table or "", column, text, stored_values)
        for cell in cells:
            if cell == stored_values.get(text) or (category and find_category(table or "", column, cell) is category):
                return format_condition(column, cell, match[2])
        return match[0]

    return _COMPARISON.sub(replace, command)


def _build_rows(
    table: str, command: str, stored_values: Mapping[str, str], required: Tables, now: datetime, rng: random.Random
) -> Iterator[Cells]:
    """Yield a row for the query, and one for its `near` query."""
    for part in command.split(" near ("):
        row: Cells = {}
        for column, text in find_comparisons(part):
            if column == "date":
                row |= _build_schedule(text, now, rng) if table == "events" else {}
            elif column in _CATEGORY_COLUMNS:
                row[column] = _choose_spelling(table, column, text, stored_values, required[table], rng)
            elif column == "event":
                row[column] = rng.choice((text.lower(), text.lower(), text[0].upper() + text[1:]))
            elif column not in ("distance", "low", "high"):
                name = stored_values.get(text) or (re.sub(r"['’]s$", "", text) if table == "weather" else text)
                row[column] = (
                    name.title().replace("'S", "'s") if name.islower() or (len(name) > 4 and name.isupper()) else name
                )
        if table == "weather" and "condition" in row and rng.random() < 0.5:
            row["date"] = (now + timedelta(rng.randrange(2))).date().isoformat()
        yield row


def _choose_spelling(
    table: str, column: str, text: str, stored_values: Mapping[str, str], rows: Sequence[Cells], rng: random.Random
) -> str:
    """Return the one spelling that the table gives to the category of `text`."""
    category = _find_category(table, column, text, stored_values)
    if category is None:
        return stored_values.get(text, text.lower())
    chosen = next((row[column] for row in rows if find_category(table, column, row.get(column, "")) is category), None)
    return chosen or (category.spellings[0] if rng.random() < 0.6 else rng.choice(category.spellings))


def _find_category(table: str, column: str, text: str, stored_values: Mapping[str, str]) -> Category | None:
    return find_phrase_category(table, column, text) or find_phrase_category(table, column, stored_values.get(text, ""))


def _build_schedule(text: str, now: datetime, rng: random.Random) -> Cells:
    """Return the date and time of an event that lies in the range `text`."""
    value = parse_time_value(text, now, prefer_future=True)
    cells: Cells = {}
    if value and value.days:
        first, last = value.days
        first = first if first > date.min else last - timedelta(1)
        first = max(first, now.date()) if last >= now.date() else first
        cells["date"] = (first + timedelta(rng.randint(0, min((last - first).days, 20)))).isoformat()
    if value and value.minutes and value.minutes[0] <= value.minutes[1]:
        first_minute, last_minute = value.minutes
        half_hours = [minute for minute in range(7 * 60, 22 * 60, 30) if first_minute < minute < last_minute]
        cells["time"] = format_time(rng.choice(half_hours or [first_minute]))
        cells.setdefault("date", now.date().isoformat())
    return cells
