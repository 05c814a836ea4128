import random
import re

import pytest

from rowtalk.export.simulator.grammar import Grammar, read_rules
from rowtalk.export.simulator.role_values import ROLE_COLUMNS
from rowtalk.export.simulator.schema_grammar import GrammarColumn, build_table_grammar


def sample_all(grammar: Grammar, rule: str, count: int = 200) -> set[str]:
    rng = random.Random(0)
    return {grammar.sample_template(rule, rng) for _ in range(count)}


def test_groups_and_rules_expand_inside_placeholders() -> None:
    grammar = Grammar({"start": ["{distance <} {when:(every <day>|daily)}"], "day": ["Monday", "2* Friday"]})
    expected = {f"{{distance <}} {{when:{words}}}" for words in ("every Monday", "every Friday", "daily")}
    assert sample_all(grammar, "start") == expected


def test_alternatives_with_undefined_or_recursive_rules_are_dropped() -> None:
    grammar = Grammar({"start": ["(a|<missing>)", "b <start>"], "empty": ["<missing>"]})
    assert sample_all(grammar, "start") == {"a"}
    assert not grammar.has_rule("empty")
    with pytest.raises(KeyError, match="empty"):
        grammar.sample_template("empty", random.Random(0))


@pytest.mark.parametrize("stems", [*((role,) for role in ROLE_COLUMNS), ("generic", "questions")])
def test_bank_lines_are_balanced_and_use_defined_rules(stems: tuple[str, ...]) -> None:
    blocks = [(heading, lines) for stem in ("common", *stems) for heading, lines in read_rules(stem).items()]
    defined = {heading.split()[0] for heading, _ in blocks} | {"thing", "things"}
    for _, lines in blocks:
        for line in lines:
            assert set(re.findall(r"<(\w+)>", line)) <= defined, line
            assert all(line.count(opening) == line.count(closing) for opening, closing in ("()", "{}", "[]")), line


def test_implicit_wording_applies_only_to_an_unambiguous_column() -> None:
    def sample_superlatives(*labels: str) -> set[str]:
        columns = [GrammarColumn(f"c{index}", frozenset({"number"}), (label,)) for index, label in enumerate(labels)]
        grammar = build_table_grammar(["product"], columns, None, ())
        return sample_all(grammar, "most") if grammar.has_rule("most") else set()

    assert "cheapest [up c1]" in sample_superlatives("heart rate", "unit price")
    assert "cheapest [up c1]" in sample_superlatives("list price", "price")
    assert not sample_superlatives("list price", "sale price")
    assert not sample_superlatives("heart rate")


def test_absent_attributes_exclude_synonyms_of_the_schema() -> None:
    assert "salary" in sample_all(build_table_grammar(["worker"], [], None, {"name"}), "absent_measure")
    assert "salary" not in sample_all(build_table_grammar(["worker"], [], None, {"wage"}), "absent_measure")
