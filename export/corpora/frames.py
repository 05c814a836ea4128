"""Frames (El Asri et al. 2017): booking a holiday, with many searches in one dialog.

Its licence allows research only and no redistribution, so it is never downloaded: the user supplies the file.
It has no benchmark text, so this module tokenizes it like the other corpora.
"""

import calendar
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from rowtalk.export.corpora.converted import ConvertedCorpus, build_entity_list
from rowtalk.export.corpora.original_text import read_member
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.dialogs import Cells, Dialog, Search, Turn
from rowtalk.runtime.evaluation.metrics import ENTITIES_FILE, flatten_entities

FILE_NAMES = ("frames.json", "frames.zip", "original_data.zip")
TABLE = "packages"
MAX_SEARCHES = 3  # the last of a turn; earlier ones are mostly mistyped attempts
MAX_ROWS = 10
HELD_OUT_FRACTION = 0.1  # for dev, and again for test
NEARBY_COLUMNS = ("near", "near2", "near3", "near4")
API_CALL_DIRECTORY = "api-calls"
API_CALL_COLUMNS = ("destination", "origin", "start_month", "start_day", "end_month", "end_day", "price", "duration")
_MAX_ENTITY_WORDS = 8

_NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(\d+))?(?:(?:st|nd|rd|th)\b)?")
_TOKEN = re.compile(r"\d+:\d\d|\d+(?:\.\d+)?|[^\W\d_]+|[^\s_]")
_SPELLINGS = {"aug": "august", "sep": "september", "sept": "september", "theatre": "theater"}

Json = dict[str, Any]


def read_file(source: Path | None) -> list[Json]:
    if source is None:
        raise RowtalkError("Frames may not be redistributed: get frames.json from its authors and pass it with --from")
    path = next((source / name for name in FILE_NAMES if (source / name).is_file()), source)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise RowtalkError(f"cannot read {path}: {error.strerror}; give frames.json or a zip file of it") from error
    return list(read_member(content, "frames.json") if path.suffix == ".zip" else json.loads(content))


def convert_corpus(published: list[Json], seed: int) -> ConvertedCorpus:
    exchanges = [list(zip(dialog["turns"][::2], dialog["turns"][1::2], strict=False)) for dialog in published]
    searches = [[_convert_searches(wizard) for _, wizard in pairs] for pairs in exchanges]
    by_type = _collect_column_values(
        (search for dialog in searches for turn in dialog for search in turn), _collect_cities(published)
    )
    by_type["number"] = {
        token
        for pairs in exchanges
        for _, wizard in pairs
        for token in tokenize_text(wizard["text"])
        if token[0].isdigit()
    }
    for tokens in by_type.values():
        tokens.discard("may")  # a month in a few rows, and a verb in the text
    entities = flatten_entities(by_type)
    dialogs = [
        Dialog(
            f"frames-{dialog['id']}",
            tuple(
                _convert_turn(*pair, turn_searches, entities)
                for pair, turn_searches in zip(pairs, dialog_searches, strict=True)
            ),
            results={TABLE: []},
            domain=TABLE,
        )
        for dialog, pairs, dialog_searches in zip(published, exchanges, searches, strict=True)
    ]
    random.Random(seed).shuffle(dialogs)
    held_out_count = round(len(dialogs) * HELD_OUT_FRACTION)
    splits = {
        "train": dialogs[2 * held_out_count :],
        "dev": dialogs[held_out_count : 2 * held_out_count],
        "test": dialogs[:held_out_count],
    }
    api_call_splits = {
        f"{API_CALL_DIRECTORY}/{name}": [_insert_api_calls(dialog, entities) for dialog in split_dialogs]
        for name, split_dialogs in splits.items()
    }
    entity_paths = ENTITIES_FILE, f"{API_CALL_DIRECTORY}/{ENTITIES_FILE}"
    return ConvertedCorpus(splits | api_call_splits, dict.fromkeys(entity_paths, build_entity_list(by_type)))


def tokenize_text(text: object) -> list[str]:
    """Return lower-case tokens with one spelling for each number, so that "1,200.50" and "14th" match a cell."""

    def normalize_number(number: re.Match[str]) -> str:
        decimals = (number[2] or "").rstrip("0")
        return number[1].replace(",", "") + (f".{decimals}" if decimals else "")

    return [_SPELLINGS.get(token, token) for token in _TOKEN.findall(_NUMBER.sub(normalize_number, str(text).lower()))]


def _convert_turn(user: Json, wizard: Json, searches: tuple[Search, ...], entities: frozenset[str]) -> Turn:
    utterance, reply = (_join_entities(tokenize_text(turn["text"]), entities) for turn in (user, wizard))
    return Turn(" ".join(utterance), " ".join(reply), _find_entities(reply, entities), results=searches)


def _insert_api_calls(dialog: Dialog, entities: frozenset[str]) -> Dialog:
    """Split each turn that searches, as Reddy et al. 2019 do, into the call and the reply to its result."""
    turns = []
    for turn in dialog.turns:
        if turn.results:
            query = turn.results[-1].query
            call = ["api_call", *(query[column] for column in API_CALL_COLUMNS if column in query)]
            turns.append(Turn(turn.user, " ".join(call), _find_entities(call, entities)))
        turns.append(replace(turn, user="<silence>") if turn.results else turn)
    return replace(dialog, turns=tuple(turns))


def _find_entities(tokens: list[str], entities: frozenset[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(token for token in tokens if token in entities))


def _join_entities(tokens: list[str], entities: frozenset[str]) -> list[str]:
    """Join each run of tokens that spells an entity into one token. The longest run wins."""
    joined, start = [], 0
    while start < len(tokens):
        ends = range(min(start + _MAX_ENTITY_WORDS, len(tokens)), start + 1, -1)
        end = next((end for end in ends if "_".join(tokens[start:end]) in entities), start + 1)
        joined.append("_".join(tokens[start:end]))
        start = end
    return joined


def _convert_searches(wizard: Json) -> tuple[Search, ...]:
    distinct: list[Search] = []
    for query, packages in zip(wizard["db"]["search"], wizard["db"]["result"], strict=True):
        search = Search(TABLE, _convert_query(query), [_convert_package(package) for package in packages[:MAX_ROWS]])
        if search not in distinct:
            distinct.append(search)
    return tuple(distinct[-MAX_SEARCHES:])


def _convert_query(search: Json) -> Cells:
    query = {
        "destination": search.get("DESTINATION_CITY"),
        "origin": search.get("ORIGIN_CITY"),
        "price": search.get("PRICE_MAX"),
    }
    # The wizards' search form accepted "NaN".
    if str(search.get("MAX_DURATION")).isdigit():
        query["duration"] = timedelta(milliseconds=int(search["MAX_DURATION"])).days
    for end in ("start", "end"):
        if (milliseconds := str(search.get(f"{end.upper()}_TIME"))).isdigit():
            moment = datetime.fromtimestamp(int(milliseconds) / 1000, UTC)
            query |= {f"{end}_month": calendar.month_name[moment.month], f"{end}_day": moment.day}
    return _tokenize_cells(query)


def _convert_package(package: Json) -> Cells:
    hotel, trip = package["hotel"], package["trip"]
    start, end = trip["leaving"]["departure"], trip["returning"]["arrival"]
    amenities = [amenity.removeprefix("FREE_").lower() for amenity in hotel["amenities"]]
    nearby = ["downtown" if place == "heart" else place for place in hotel["vicinity"]]
    return _tokenize_cells(
        {
            "name": hotel["name"],
            "destination": hotel["dst_city"],
            "origin": trip["or_city"],
            "price": package["price"],
            "duration": trip["duration_days"],
            "stars": hotel["category"].split()[0],
            "rating": hotel["gst_rating"],
            "seat": trip["seat"],
            "start_month": calendar.month_name[start["month"]],
            "start_day": start["day"],
            "end_month": calendar.month_name[end["month"]],
            "end_day": end["day"],
            **{amenity: amenity for amenity in sorted(amenities)},
            **dict(zip(NEARBY_COLUMNS, nearby, strict=False)),
        }
    )


def _tokenize_cells(cells: Json) -> Cells:
    tokens = {column: "_".join(tokenize_text(value)) for column, value in cells.items() if value is not None}
    return {column: token for column, token in tokens.items() if token}


def _collect_cities(published: list[Json]) -> set[str]:
    """Return the values that the corpus's annotators labelled as a city."""
    return {
        "_".join(tokenize_text(argument["val"]))
        for dialog in published
        for turn in dialog["turns"]
        for act in turn["labels"]["acts"]
        for argument in act["args"]
        if argument["key"] in ("dst_city", "or_city") and argument.get("val")
    }


def _collect_column_values(searches: Iterable[Search], cities: set[str]) -> dict[str, set[str]]:
    values: dict[str, set[str]] = defaultdict(set)
    for search in searches:
        for row in search.rows:
            for column, cell in row.items():
                values[column].add(cell)
        # A city with no packages is an entity too; a wizard's typo is not.
        for column, value in search.query.items():
            if value in cities:
                values[column].add(value)
    return dict(values)
