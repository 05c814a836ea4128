"""Fills templates with values, and renders them as one utterance."""

import random
import re
from collections.abc import Mapping, Sequence

from rowtalk.export.simulator.profiles import TableProfile
from rowtalk.export.simulator.role_values import find_category, get_event_samples
from rowtalk.export.simulator.utterances.noise import distort_frame
from rowtalk.export.simulator.utterances.request import Request, Slot, SlotUsage, require
from rowtalk.export.simulator.utterances.value_sampler import SampledValue, ValueSampler, find_stored_spelling

_FIELD = re.compile(r"\{([^}]*)\}|\[([^\]]*)\]")
_OPERATORS = {"!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">=", "contains": "contains", "starts": "starts with"}
_ARGUMENTS = frozenset({"unchecked", "words", "unit", "later", "earlier", "limit", "having", "day", "near"})
_ABSENT_VALUE_RATES = {"name": 0.07, "category": 0.13}
_PREPOSITIONS = frozenset({"for", "over", "during", "in", "on", "of", "from", "to", "about", "since", "by"})
_UNGRAMMATICAL = re.compile(
    r"\b(is|are|be|it's|about|show|'s) +(whose|having|where the|that (are|cost|have|take|leave|start)|who earn)\b"
    r"|\b(that|which) that\b|\bare with\b|\bfor with\b"
    r"|\b(ones|those|them) +(has|is|doesn't|isn't|costs|belongs)\b|^(Who|What) +(are|have|belong|come|fall|count)\b"
)
_FIRST_SENTINEL = 0xE000  # a private-use character stands for each value while noise is added to the other words
_SENTINEL = re.compile("([\ue000-\ue0ff])('?s\\b)?")


class UtteranceBuilder:
    def __init__(self, sampler: ValueSampler, rng: random.Random) -> None:
        self._sampler, self._rng = sampler, rng
        self._frame = ""
        self._values: list[tuple[str, Slot | None]] = []
        self._requests: list[Request] = []

    def add_request(
        self,
        template: str,
        profile: TableProfile,
        row: Mapping[str, str] | None = None,
        previous_literals: Mapping[str, str] | None = None,
    ) -> Request:
        """Append `template`, taking its values mostly from `row`, or inventing them if `row` is None.

        `previous_literals` holds, by column key, the values that an `old` placeholder repeats.
        """
        require(not _UNGRAMMATICAL.search(template), "two rules do not combine")
        request = Request(profile, template)
        self._frame += " "
        cells: dict[str, str | None] = {}
        end = 0
        for match in _FIELD.finditer(template):
            self._frame += template[end : match.start()]
            end = match.end()
            if match[1]:
                self._fill_placeholder(match[1], request, row, cells, previous_literals or {})
            else:
                self._apply_mark(match[2], request)
        self._frame += template[end:]
        self._requests.append(request)
        return request

    def render_text(self) -> str:
        """Return the utterance, and set the span of each slot."""
        style = self._sampler.style
        frame = re.sub(r"\s+([,.?!:]|'s\b)", r"\1", self._frame.strip(" ,"))
        frame = re.sub(r"([?.!,:])[,.?]+", r"\1", frame)
        require(frame, "the template is empty")
        frame = distort_frame(frame, self._rng, style)
        text, end = "", 0
        for match in _SENTINEL.finditer(frame):
            text += frame[end : match.start()]
            end = match.end()
            words, slot = self._values[ord(match[1]) - _FIRST_SENTINEL]
            words += "" if words.endswith("'s") else match[2] or ""
            if style != "written":
                words = words.lower()
            if style == "transcribed":
                words = re.sub(r"[.,](?!\d)", "", words)
            if words[0].lower() in "aeiou":
                text = re.sub(r"\b([Aa]) $", r"\1n ", text)
            if slot:
                slot.span, slot.preceding_word = words, text.rstrip().rpartition(" ")[2].lower()
            text += words
        text += frame[end:]
        text = text.lower() if style != "written" else text if _SENTINEL.match(frame) else text[0].upper() + text[1:]
        for request in self._requests:
            request.text = text
        return text

    def _append_value(self, value: SampledValue, slot: Slot | None = None) -> None:
        last_word = self._frame.rstrip().rpartition(" ")[2].lower()
        if last_word not in _PREPOSITIONS:
            self._frame += value.preposition
        self._frame += chr(_FIRST_SENTINEL + len(self._values))
        self._values.append((" ".join(value.words.split()), slot))

    def _apply_mark(self, mark: str, request: Request) -> None:
        name, *arguments = mark.split()
        if name not in ("where", "test"):
            request.marks.setdefault(name, []).extend(arguments)
            return
        key, operator, value = arguments[0], arguments[1], " ".join(arguments[2:])
        column = request.profile.columns[key]
        if request.profile.role:
            category = find_category(request.profile.role, key, value)
            stored = find_stored_spelling(column, category) if category else None
        else:
            stored = value
        require(stored, "the table lacks the implied value")
        request.slots.append(Slot(key, "where" if name == "where" else "test", operator, stored, stored))

    def _fill_placeholder(
        self,
        placeholder: str,
        request: Request,
        row: Mapping[str, str] | None,
        cells: dict[str, str | None],
        previous_literals: Mapping[str, str],
    ) -> None:
        head, _, fixed_words = placeholder.partition(":")
        key, *options = head.split()
        profile, sampler = request.profile, self._sampler
        operator = next((_OPERATORS[name] for option in options if (name := option.lstrip("?")) in _OPERATORS), "=")
        if "old" in options:
            require(key in previous_literals, "there is no value to correct")
            self._append_value(SampledValue(previous_literals[key]))
            return
        slot: Slot | None
        if key in _ARGUMENTS:
            value = SampledValue(fixed_words) if fixed_words else self._sample_argument(key, options, profile)
            slot = Slot(key, "argument", options[0] if key == "near" and options else operator)
        elif key in ("when", "offset") and "date" in profile.columns:
            value = SampledValue(fixed_words) if fixed_words else sampler.sample_day_part(row)
            slot = Slot("date", "where")
            request.marks.setdefault(key, [])
        elif key not in profile.columns:
            value, slot = sampler.sample_filler(key), None
        else:
            usage = _get_usage(options)
            form = next((option for option in options if option.isalpha() and option not in _NON_FORMS), "")
            cell = None if fixed_words else self._choose_cell(request, key, options, operator, row, cells)
            if fixed_words:
                value = SampledValue(fixed_words)
            else:
                value = sampler.sample_value(profile, key, cell, operator, form or "whole" * (usage == "to"))
            self._check_agreement(request, key, value, row, is_withdrawn="wrong" in options)
            slot = None if "wrong" in options else Slot(key, usage, operator, value.stored_literal, value.cell)
        if slot:
            request.slots.append(slot)
        self._append_value(value if key != "day" or options else SampledValue(value.words), slot)

    def _sample_argument(self, key: str, options: Sequence[str], profile: TableProfile) -> SampledValue:
        if key != "near":
            return self._sampler.sample_filler(key)
        require(profile.landmarks, "there is no place to measure from")
        name, kind = self._rng.choice(profile.landmarks)
        return SampledValue(kind if options else name)

    def _choose_cell(
        self,
        request: Request,
        key: str,
        options: Sequence[str],
        operator: str,
        row: Mapping[str, str] | None,
        cells: dict[str, str | None],
    ) -> str | None:
        """Return the cell that a placeholder says. The bounds of a range share one through `cells`."""
        rng, profile, usage = self._rng, request.profile, _get_usage(options)
        kind = profile.columns[key].kind
        if usage == "to" or row is None:
            return None
        if usage == "ref":
            require(row.get(key), "the row lacks the cell")
            return row[key]
        if operator[0] in "<>" and key in cells:
            return cells[key]
        is_repeated = any(slot.key == key for slot in request.slots)
        if "wrong" in options or operator == "!=" or is_repeated or (usage == "test" and rng.random() < 0.5):
            return rng.choice(profile.rows).get(key) or None
        is_absent = rng.random() < _ABSENT_VALUE_RATES.get(kind, 0.04) * (1 if profile.role else 0.3)
        require(is_absent or row.get(key), "the row lacks the cell")
        cells[key] = None if is_absent and kind != "number" else row.get(key)
        return cells[key]

    def _check_agreement(
        self, request: Request, key: str, value: SampledValue, row: Mapping[str, str] | None, *, is_withdrawn: bool
    ) -> None:
        """Reject a value that repeats another or does not fit its determiner, and drop the determiner of a name."""
        kind = request.profile.columns[key].kind
        if value.cell and kind in ("name", "category", "text", "parent"):
            require(all(slot.cell != value.cell for slot in request.slots), "one value would be said twice")
            require(not (is_withdrawn and row and row.get(key) == value.cell), "the withdrawn value is the right one")
        determiner = re.search(r"\b(my|the|our|a|that|this|next)\s+$", self._frame, re.IGNORECASE)
        if determiner and key == "event" and value.cell:
            require(value.cell not in get_event_samples("task"), "a verb phrase takes no determiner")
        is_proper_name = key == "party" and value.words[0].isupper()
        if determiner and (is_proper_name or value.words.lower().startswith(("the ", "a ", "some "))):
            self._frame = self._frame[: determiner.start()]


_NON_FORMS = frozenset({"to", "ref", "wrong", "contains", "starts"})


def _get_usage(options: Sequence[str]) -> SlotUsage:
    if any(option.startswith("?") for option in options):
        return "test"
    return "to" if "to" in options else "ref" if "ref" in options else "where"
