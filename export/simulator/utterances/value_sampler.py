"""Samples the words for a placeholder from a table's rows."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from rowtalk.export.simulator.databases import DatabaseGenerator
from rowtalk.export.simulator.names import NameGenerator
from rowtalk.export.simulator.profiles import ColumnProfile, TableProfile
from rowtalk.export.simulator.role_values import (
    Category,
    find_category,
    get_categories,
    get_event_samples,
    read_bank_toml,
)
from rowtalk.export.simulator.utterances import spoken_values
from rowtalk.export.simulator.utterances.noise import Style, add_typo, distort_name
from rowtalk.export.simulator.utterances.request import RejectedSampleError, require
from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.context.labels import pluralize_noun, singularize_noun
from rowtalk.runtime.values.time_parser import parse_time_value


@dataclass(frozen=True, slots=True)
class SampledValue:
    words: str
    cell: str | None = None
    stored_literal: str | None = None  # set if `words` are a synonym of this stored value
    preposition: str = ""


class ValueSampler:
    def __init__(self, now: datetime, style: Style, rng: random.Random) -> None:
        self.style, self._now, self._rng = style, now, rng
        self._spells_numbers = style == "transcribed" and rng.random() < 0.8
        self._names = NameGenerator(rng)

    def sample_value(
        self, profile: TableProfile, key: str, cell: str | None, operator: str = "=", form: str = ""
    ) -> SampledValue:
        """Return words for `cell`, or with None for a value that the table is unlikely to hold."""
        column, rng = profile.columns[key], self._rng
        direction = 1 if "<" in operator else -1 if ">" in operator else 0
        if column.kind == "date":
            return self._sample_date(profile, cell, direction, form)
        if column.kind == "time":
            return SampledValue(self._sample_time(cell, direction, form), cell)
        if column.kind in ("number", "id"):
            source = cell or rng.choice(profile.rows).get(key, "" if profile.role is None else "3 miles")
            words = spoken_values.sample_quantity(source, direction, rng, self._spells_numbers)
            require(words, "the cell is not a number")
            return SampledValue(words or "", cell)
        if profile.role and column.kind == "category":
            return self._sample_role_category(profile.role, column, cell, form)
        if cell is None:
            require(profile.role or column.kind == "name", "an unknown value does not identify its column")
            return SampledValue(self._generate_text(profile, key, form))
        require(len(cell) < 45 and normalize(cell), "the cell cannot be said")
        short_names = read_bank_toml("names")["short_names"].get(cell) if profile.role == "weather" else None
        if short_names and cell in column.category_values and rng.random() < 0.4:
            return SampledValue(rng.choice(short_names), cell, cell)
        if form in ("word", "initial"):
            candidates = [word for word in cell.split() if word.isalpha() and len(word) > 3] or [cell]
            return SampledValue(rng.choice(candidates) if form == "word" else cell[: rng.choice((1, 1, 1, 3))], cell)
        if form == "plural":
            require(
                cell.replace(" ", "").isalpha() and len(cell) > 2 and not cell.endswith("ing"), "the cell has no plural"
            )
            return SampledValue(pluralize_noun(cell.lower()), cell)
        allows_partial = column.kind != "category" and key not in ("phone", "postcode", "agenda", "room", "address")
        return SampledValue(
            distort_name(cell, rng, self.style, allows_partial=allows_partial and form != "whole"), cell
        )

    def sample_filler(self, kind: str) -> SampledValue:
        """Return words for a placeholder that names no column."""
        rng = self._rng
        match kind:
            case "person":
                return SampledValue(self._names.generate_person())
            case "town":
                return SampledValue(self._names.generate_town())
            case "other":
                return SampledValue(self._names.generate_business())
            case "number":
                return SampledValue(rng.choice(("two", "three", "four", "six", "5", "8", str(rng.randint(2, 90)))))
            case "limit" | "having":
                return SampledValue(rng.choice(("two", "three", "three", "four", "five", "ten", "2", "3", "5", "10")))
            case "time":
                return SampledValue(self._sample_time(None, 0, ""))
            case "when":
                return self.sample_day_part(None)
            case "date" | "day":
                preposition, words = self._say_day(self._sample_near_day())
                return SampledValue(words, preposition=preposition)
        raise KeyError(f"unknown placeholder {kind!r}")

    def sample_day_part(self, row: Mapping[str, str] | None) -> SampledValue:
        """Return a day and a part of it, such as "tomorrow evening"."""
        rng, today = self._rng, self._now.date()
        day = self._parse_day(row.get("date")) if row else self._sample_near_day()
        part = spoken_values.get_day_part(self._parse_minutes(row.get("time") if row else None))
        if day <= today or rng.random() < 0.25:
            return SampledValue("tonight" if part == "evening" and rng.random() < 0.6 else f"this {part}")
        preposition, words = ("", "tomorrow") if (day - today).days == 1 else ("on ", f"{day:%A}")
        return SampledValue(
            f"{words} {'night' if part == 'evening' and rng.random() < 0.4 else part}", None, None, preposition
        )

    def _generate_text(self, profile: TableProfile, key: str, form: str) -> str:
        rng = self._rng
        if form == "task":
            return rng.choice(get_event_samples("task"))
        if profile.role:
            return DatabaseGenerator(rng, self._now).generate_text(profile.role, key)
        word_count = len(rng.choice(profile.rows).get(key, "").split())
        return " ".join(self._names.generate_word() for _ in range(min(max(word_count, 1), 2)))

    def _sample_role_category(self, role: str, column: ColumnProfile, cell: str | None, form: str) -> SampledValue:
        rng, name = self._rng, column.reference.column
        categories = get_categories(role, name)
        category = find_category(role, name, cell) if cell else None
        category = category or rng.choices(categories, [one.weight for one in categories])[0]
        stored = find_stored_spelling(column, category)
        if form in ("", "plural"):
            synonyms = category.forms.get("called", [])
            # Some spellings, such as "low" for a price, are natural only as cells.
            is_sayable = stored is not None and name in ("type", "food", "area")
            usual = synonyms[0] if role == "weather" else stored if stored and is_sayable else category.spellings[0]
            words = rng.choice([*synonyms, usual]) if rng.random() < 0.35 else usual
        else:
            require(category.forms.get(form) and (stored or form != "hint"), "the category lacks the form")
            words = rng.choice(category.forms[form])
        # A phrase may describe two categories, of which the table holds only one.
        meant = [value for value in sorted(column.category_values) if _has_phrase(role, name, value, words)]
        same = [value for value in meant if singularize_noun(value.lower()) == singularize_noun(words.lower())]
        stored = next(iter(same), stored or next(iter(meant), None))
        if form == "plural" and " to " not in words:
            words = pluralize_noun(words)
        if form in ("", "plural") and rng.random() < 0.04 and self.style != "transcribed":
            words = add_typo(words, rng)
        return SampledValue(words, stored, None if same else stored)

    def _sample_date(self, profile: TableProfile, cell: str | None, direction: int, form: str) -> SampledValue:
        rng, today = self._rng, self._now.date()
        day = self._parse_day(cell)
        if form == "interval":
            start, end = self._say_day(day)[1], self._say_day(day + timedelta(rng.randint(2, 4)))[1]
            require(not start.startswith("in ") and not end.startswith("in "), "the bounds are unnatural")
            return SampledValue(spoken_values.format_interval(start, end, rng, is_schedule=False))
        if form == "range":
            preposition, words = spoken_values.sample_date_range(day, today, rng, profile.role)
            return SampledValue(words, preposition=preposition)
        if direction and profile.role is None and day < today and rng.random() < 0.75:
            month = day + timedelta(31 * direction)
            recent = [f"{month:%B}"] * 3 if (today - day).days < 300 else []
            return SampledValue(rng.choice((str(day.year + direction), f"{month:%B} {month.year}", *recent)))
        preposition, words = self._say_day(day + timedelta(direction))
        require(form == "on" or not words.startswith("in "), "the phrase does not follow a preposition")
        if form == "possessive":
            require(words.endswith(("day", "tomorrow")) and len(words.split()) < 3, "the phrase has no possessive")
            words += "'s"
        return SampledValue(words, cell, preposition=preposition if form == "on" else "")

    def _sample_time(self, cell: str | None, direction: int, form: str) -> str:
        rng, minutes = self._rng, self._parse_minutes(cell)
        if form == "part":
            return spoken_values.get_day_part(minutes)
        if form == "interval":
            start = min(minutes // 30 * 30, 20 * 60)
            end = start + rng.choice((60, 60, 90, 120, 180))
            bounds = (
                spoken_values.sample_clock_time(start, rng, self._spells_numbers, has_period=rng.random() < 0.4),
                spoken_values.sample_clock_time(end, rng, self._spells_numbers),
            )
            return spoken_values.format_interval(*bounds, rng, is_schedule=cell is None)
        if direction:
            minutes = (minutes // 60 + direction) % 24 * 60
        return spoken_values.sample_clock_time(minutes, rng, self._spells_numbers, has_period=form != "bare")

    def _say_day(self, day: date) -> tuple[str, str]:
        rng = self._rng
        preposition, words = spoken_values.sample_day(day, self._now.date(), rng, self._spells_numbers)
        if self.style != "transcribed" and words.isalpha() and words != "today" and rng.random() < 0.07:
            words = rng.choice((add_typo(words, rng), "tmrw" if words == "tomorrow" else words[:3]))
        return preposition, words

    def _sample_near_day(self) -> date:
        return self._now.date() + timedelta(self._rng.randint(0, self._rng.choice((1, 6, 6, 6, 20, 60))))

    def _parse_day(self, cell: str | None) -> date:
        """`cell` starts with an ISO date. None stands for a day in the near future."""
        try:
            return date.fromisoformat(cell[:10]) if cell else self._sample_near_day()
        except ValueError as error:
            raise RejectedSampleError("the cell is not a date") from error

    def _parse_minutes(self, cell: str | None) -> int:
        value = parse_time_value(cell, self._now, prefer_future=True) if cell else None
        if value and value.minutes:
            return value.minutes[0]
        return self._rng.randint(7, 21) * 60 + self._rng.choice((0, 0, 0, 30, 30, 15, 45))


def find_stored_spelling(column: ColumnProfile, category: Category) -> str | None:
    spellings = [spelling.lower() for spelling in category.spellings]
    return min((value for value in column.category_values if value.lower() in spellings), default=None)


def _has_phrase(role: str, column: str, value: str, phrase: str) -> bool:
    category = find_category(role, column, value)
    phrases = (
        (*category.spellings, *category.forms.get("called", ()), *category.forms.get("thing", ())) if category else ()
    )
    return phrase.lower() == value.lower() or phrase in phrases
