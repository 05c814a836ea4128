"""Finds the decoder steps that produce a gold statement in one turn."""

from collections.abc import Callable, Iterator, Sequence

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.decoding.step_reader import Step
from rowtalk.runtime.features.linearization import Token
from rowtalk.runtime.features.symbols import CONSTANTS, LITERAL
from rowtalk.runtime.features.turn_slots import FIRST_WORD_SLOT, SENTENCE_SLOT, TurnSlots
from rowtalk.runtime.linking.linker import OperandType
from rowtalk.runtime.query import tree
from rowtalk.runtime.values.number_parser import parse_quantity
from rowtalk.runtime.values.time_parser import parse_time_value

_CONSTANT_SYMBOLS = {text: symbol for symbol, text in CONSTANTS.items()}


class AlignmentError(RowtalkError):
    """No pointer yields a part of the statement."""


class StepAligner:
    """A "category" step points at -1 - index into `slots.values`, which here holds every candidate."""

    def __init__(self, slots: TurnSlots, context: TurnContext) -> None:
        self._slots, self._context, self._utterance = slots, context, slots.utterance
        self._memory = list(enumerate(slots.memory, slots.first_memory_slot))[::-1]  # latest first

    def align_tokens(self, tokens: Sequence[Token]) -> list[Step]:
        return [step for token in tokens for step in self._align_token(token)]

    def _align_token(self, token: Token) -> Iterator[Step]:
        match token.target:
            case None:
                yield Step(token.symbol, SENTENCE_SLOT)
            case tree.Literal(text) if token.symbol == LITERAL:
                yield from self._align_literal(text, token.operand_type)
            case tree.RowReference() as row:
                yield Step(token.symbol, self._find_row(row))
            case tree.CellReference(row, column):
                yield Step(token.symbol, self._find_cell(self._find_row(row), column))
            case tree.AllColumns() | tree.ColumnReference() if token.target in self._slots.node_slots:
                yield Step(token.symbol, self._slots.node_slots[token.target])
            case _:
                raise AlignmentError(f"the schema lacks {token.target}")

    def _find_row(self, reference: tree.RowReference) -> int:
        rows = [(slot, one) for slot, one in self._memory if isinstance(one.target, tree.RowReference)]
        for slot, memory_slot in rows:
            row = memory_slot.target
            assert isinstance(row, tree.RowReference)
            is_in_result = (
                "latest rows" in memory_slot.features if reference.turn is None else row.turn == reference.turn
            )
            is_last = reference.position == -1 and "last row" in memory_slot.features
            if is_in_result and (is_last or row.position == reference.position):
                return slot
        raise AlignmentError(f"the memory has no row #{reference.position}")

    def _find_cell(self, row_slot: int, column: str) -> int:
        row = self._slots.get_memory_slot(row_slot).target
        for slot, memory_slot in self._memory:
            cell = memory_slot.target
            if isinstance(cell, tree.CellReference) and cell.row == row and cell.column.lower() == column.lower():
                return slot
        raise AlignmentError(f"the memory has no cell of the column {column}")

    def _align_literal(self, text: str, operand_type: OperandType) -> list[Step]:
        """Prefer a mention, then a span of the utterance, a remembered literal, a category value and a constant."""
        key, is_equivalent = normalize(text), self._create_equivalence_test(text, operand_type)
        span = self._find_span(key.split())
        mentions = self._utterance.get_mention_spans(operand_type)
        for start, end in sorted(mentions.items(), key=lambda mention: mention != span):
            overlaps_span = span is None or (start < span[1] and span[0] < end)
            if (start, end) == span or (overlaps_span and self._is_equivalent_mention(start, end, text, operand_type)):
                return [Step("mention", FIRST_WORD_SLOT + start)]
        constant = _CONSTANT_SYMBOLS.get(key) if operand_type.kind != "words" else None
        if span:
            return [Step("span", FIRST_WORD_SLOT + span[0]), Step("until", FIRST_WORD_SLOT + span[1] - 1)]
        remembered = [(slot, one) for slot, one in self._memory if isinstance(one.target, tree.Literal)]
        for slot, memory_slot in sorted(remembered, key=lambda pair: pair[1].owner != operand_type.column):
            assert isinstance(memory_slot.target, tree.Literal)
            literal = memory_slot.target
            spellings = literal.value.spellings if isinstance(literal.value, tree.TextValue) else ()
            if key in map(normalize, (literal.text, *spellings)) or is_equivalent(literal.text):
                return [Step("remembered", slot)]
        for index, value in enumerate(self._slots.values):
            if value.column == operand_type.column and (value.text == text or (key and normalize(value.text) == key)):
                return [Step("category", -1 - index)]
        if constant:
            return [Step(constant, SENTENCE_SLOT)]
        raise AlignmentError(f"the value {text!r} is not in the utterance, an earlier statement or a category")

    def _find_span(self, words: list[str]) -> tuple[int, int] | None:
        """Return the last occurrence, since a correction follows what it corrects."""
        said = [word.text for word in self._utterance.words]
        for form in (words, [*words[:-1], words[-1] + "s"]) if words else ():  # as it is, then plural or possessive
            for start in reversed(range(len(said))):
                if said[start : start + len(form)] == form:
                    return start, start + len(form)
        return None

    def _is_equivalent_mention(self, start: int, end: int, text: str, operand_type: OperandType) -> bool:
        if (column := operand_type.column) is None or operand_type.kind != "text":
            return self._create_equivalence_test(text, operand_type)(self._utterance.get_span_text(start, end))
        return any(
            (match.start, match.end, match.table, match.column) == (start, end, column.table, column.column)
            and normalize(text) in map(normalize, match.values)
            for match in self._utterance.value_matches
        )

    def _create_equivalence_test(self, text: str, operand_type: OperandType) -> Callable[[str], bool]:
        def parse_value(value_text: str) -> object:
            if operand_type.kind == "temporal":
                return parse_time_value(value_text, self._context.now, prefer_future=True)
            quantity = parse_quantity(value_text) if operand_type.kind == "number" else None
            return quantity[0] if quantity else None

        return lambda other: (value := parse_value(text)) is not None and value == parse_value(other)
