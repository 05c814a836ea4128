"""Links to names, stored values and numbers."""

import pytest
from query_model_support import open_context

from rowtalk.runtime.linking.linker import OperandType, link_utterance
from rowtalk.runtime.query.tree import AllColumns, ColumnReference


@pytest.fixture(scope="module")
def context():
    with open_context() as opened:
        yield opened


def test_names_link_whole_or_in_part_regardless_of_inflection(context):
    links = set(link_utterance("first names of each customer", context).name_links)
    assert {(0, ColumnReference("Customers", "FirstName"), True), (4, AllColumns("Customers"), True)} <= links
    assert (1, ColumnReference("Customers", "LastName"), False) in links


@pytest.mark.parametrize(("use_synonyms", "expected"), [(True, {2: 4}), (False, {})])
def test_a_synonym_is_a_mention_of_its_column(context, use_synonyms, expected):
    utterance = link_utterance("find a car park", context, use_synonyms=use_synonyms)
    assert utterance.get_mention_spans(OperandType("text", ColumnReference("places", "type"))) == expected


def test_a_word_of_a_stored_name_is_no_synonym(context):
    matches = link_utterance("where is Brandock Fuels", context).value_matches
    assert {match.column for match in matches} == {"name"}


@pytest.mark.parametrize("number", ["$20", "-5", "-$3.50", "50%", "7"])
def test_a_span_keeps_the_symbols_of_its_number(context, number):
    assert link_utterance(f"over {number}?", context).get_span_text(1, 2) == number
