"""Replaces gold literals with text that the decoder can point at."""

from msgspec.structs import replace

from rowtalk.kb_store.parsing.text import normalize, split_words
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.join_planner import get_equated_columns
from rowtalk.runtime.query.names import find_value_column, get_column
from rowtalk.runtime.query.resolution.literals import parse_number
from rowtalk.runtime.query.traversal import find_literals, transform_nodes
from rowtalk.runtime.values.mentions import find_value_mentions
from rowtalk.runtime.values.time_parser import parse_time_value

_KEYWORD_LITERALS = ("0", "1")
# Equivalent comparisons of an integer: `count(*) >= 2` is "more than one".
_INTEGER_EQUIVALENTS: dict[str, tuple[tree.ComparisonOperator, int]] = {
    ">=": (">", -1), ">": (">=", 1), "<=": ("<", 1), "<": ("<=", -1),
}  # fmt: skip


class LiteralAligner:
    """Aligns the turns of one dialog, in order. A literal is a span, else an earlier literal, else a stored value."""

    def __init__(self, context: TurnContext) -> None:
        self._context = context
        self._earlier_texts: dict[str, str] = {}  # normalized gold literal -> the text that an earlier turn used
        self._earlier_clauses: list[tuple[tree.Condition, ...]] = []
        self._utterance = ""
        self.has_contradiction = False  # the utterance names another value of a column than the gold SQL does

    def align_query(self, query: tree.Query, utterance: str) -> tree.Query:
        self._utterance, self._words, self.has_contradiction = utterance, split_words(utterance), False
        query = transform_nodes(query, self._align_node)
        self._earlier_clauses = list(query.where)
        return query

    def _align_node(self, node: tree.Node) -> tree.Node:
        if isinstance(node, tree.Comparison):
            return self._align_comparison(node)
        if not isinstance(node, tree.Query):
            return node
        if node.limit and node.limit.text != "1":
            node = replace(node, limit=tree.Literal(self._find_text(node.limit.text, None) or node.limit.text))
        return replace(node, where=self._sort_clauses(node.where))

    def _align_comparison(self, comparison: tree.Comparison) -> tree.Comparison:
        operands = []
        for operand in comparison.operands:
            if isinstance(operand, tree.Literal):
                text = self._find_text(operand.text, comparison)
                is_count = isinstance(comparison.left, tree.Aggregate) and comparison.left.function == "count"
                if text is None and is_count and operand.text.isdigit() and comparison.operator in _INTEGER_EQUIVALENTS:
                    operator, step = _INTEGER_EQUIVALENTS[comparison.operator]
                    other = str(int(operand.text) + step)
                    other_text = self._find_text(other, comparison)
                    if other_text or (other in _KEYWORD_LITERALS and operand.text not in _KEYWORD_LITERALS):
                        return tree.Comparison(comparison.left, operator, (tree.Literal(other_text or other),))
                operand = tree.Literal(text or self._get_stored_spelling(operand.text, comparison))
            operands.append(operand)
        return replace(comparison, operands=tuple(operands))

    def _find_text(self, gold: str, comparison: tree.Comparison | None) -> str | None:
        key = normalize(gold)
        text = self._find_verbatim_span(gold) or self._earlier_texts.get(key) or self._find_other_span(gold, comparison)
        if text:
            self._earlier_texts[key] = text
        return text

    def _get_span(self, start: int, end: int) -> str:
        return self._utterance[self._words[start].start : self._words[end - 1].end]

    def _find_verbatim_span(self, gold: str) -> str | None:
        expected, words = normalize(gold).split(), [word.text for word in self._words]
        for start in range(len(words)) if expected else ():
            if words[start : start + len(expected)] == expected:
                span = self._get_span(start, start + len(expected))
                return f"-{span}" if gold.startswith("-") else span
        return None

    def _find_other_span(self, gold: str, comparison: tree.Comparison | None) -> str | None:
        """Find a span that resolves to the gold value: a number word, a spoken date, a plural or a typo."""
        context, reference = self._context, find_value_column(comparison.left) if comparison else None
        kind = get_column(context.catalog, reference).stored.kind if reference else "number"
        if reference and kind == "text":
            matches = context.kb.match_values([word.text for word in self._words], context.known_words)
            matches = [match for match in matches if (match.table, match.column) == (reference.table, reference.column)]
            for match in sorted(matches, key=lambda match: (match.partial, match.fuzzy, match.start - match.end)):
                if match.fuzzy and get_column(context.catalog, reference).stored.is_category:
                    return None  # "Asian" is no typo of "Asia"; the decoder points at the stored value
                if {normalize(value) for value in match.values} == {normalize(gold)}:
                    return self._get_span(match.start, match.end) if comparison and "=" in comparison.operator else None
            named = [match for match in matches if not (match.partial or match.fuzzy) and len(match.values[0]) > 2]
            self.has_contradiction |= bool(named)
            return None

        def parse_value(text: str) -> object:
            if kind == "number":
                return (number := parse_number(text)) and number.amount
            return (value := parse_time_value(text, context.now, prefer_future=False)) and (value.days, value.minutes)

        expected = parse_value(gold)
        for mention in find_value_mentions(self._utterance, self._words, context.now, context.known_words):
            if expected is not None and parse_value(span := self._get_span(mention.start, mention.end)) == expected:
                return span
        return None

    def _get_stored_spelling(self, gold: str, comparison: tree.Comparison) -> str:
        reference = find_value_column(comparison.left)
        if reference is None or get_column(self._context.catalog, reference).stored.kind != "text":
            return gold
        values = self._context.kb.get_category_values(reference.table, reference.column)
        return next((value for value in values if value.strip().lower() == gold.lower()), gold)

    def _sort_clauses(self, where: tree.Predicate) -> tree.Predicate:
        """Put carried-over conditions first, then the others as said, then join conditions."""
        carried = [clause for clause in self._earlier_clauses if clause in where and not get_equated_columns(clause)]
        joins = [clause for clause in where if get_equated_columns(clause)]
        others = [clause for clause in where if clause not in carried and clause not in joins]
        offsets = {
            clause: max(self._utterance.find(literal.text) for literal in literals)
            for clause in others
            if (literals := find_literals(clause))
        }
        if all(offsets.get(clause, -1) >= 0 for clause in others):
            others.sort(key=offsets.__getitem__)
        return tuple(dict.fromkeys((*carried, *others, *joins)))
