import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.kb_store.parsing.text import normalize

KNOWN_WORDS = {
    "take",
    "cake",
    "lake",
    "golden",
    "dragon",
    "wagon",
    "garden",
    "station",
    "coffee",
    "shop",
    "wash",
    "home",
}
KNOWN_WORDS |= {"go", "want", "cash", "car", "star"}
NAMES = ["Café Brûlot", "Hob & Hearth", "The Copper Ladle", "Golden Dragon", "Golden Garden", "Cake", "Bob", "Togo"]
NAMES += ["Starlite", "Zephra", "7 Eleven", "Inn on the Green", *(f"Mill Stop {letter * 3}" for letter in "bcdfghjkl")]
NAMES += ["Indigo", "Voltarama", "BMW", "AA123", "CA", "F", "B+", "B-", "1984", "ZINC", "Zinc", " zinc", "Москва"]
NAMES += ["Quill Books"] * 40 + ["Quill Press"]
TYPES = ["gas station", "pharmacy", "car wash"]


@pytest.fixture(scope="module", params=["memory index", "stored index"])
def kb(request):
    names = NAMES + [f"x{number}" for number in range(2000 * (request.param == "stored index"))]
    rows = [
        {"name": name, "type": TYPES[index % 3], "distance": "4 miles", "phone": f"01632 96{index:04}"}
        for index, name in enumerate(names)
    ]
    with KnowledgeBase.from_rows({"places": rows}) as kb:
        assert kb.is_indexed("places") == (request.param == "stored index")
        yield kb


def describe_matches(kb, text):
    words = normalize(text).split()
    return [
        (" ".join(words[match.start : match.end]), *match.values, "partial" * match.partial + "typo" * match.fuzzy)
        for match in kb.match_values(words, KNOWN_WORDS)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("is CAFE BRULOT open", ("cafe brulot", "Café Brûlot", "")),
        ("hob and hearth", ("hob and hearth", "Hob & Hearth", "")),
        ("near copper ladle", ("copper ladle", "The Copper Ladle", "")),
        ("any gas stations", ("gas stations", "gas station", "")),
        ("pharmacies", ("pharmacies", "pharmacy", "")),
        ("Bob's", ("bobs", "Bob", "")),
        ("a carwash", ("carwash", "car wash", "")),
        ("star lite", ("star lite", "Starlite", "")),
        ("in digo", ("in digo", "Indigo", "")),
        ("volt a rama", ("volt a rama", "Voltarama", "")),
        ("volta ramma", ("volta ramma", "Voltarama", "typo")),
        ("b m w", ("b m w", "BMW", "")),
        ("flight aa123", ("aa123", "AA123", "")),
        ("flight a a 1 2 3", ("a a 1 2 3", "AA123", "")),
        ("state ca", ("ca", "CA", "")),
        ("grade F", ("f", "F", "")),
        ("who got a B+?", ("b+", "B+", "")),
        ("1984", ("1984", "1984", "")),
        ("zinc", ("zinc", " zinc", "ZINC", "Zinc", "")),
        ("моксва", ("моксва", "Москва", "typo")),
        ("call 01632 960003", ("01632 960003", "01632 960003", "")),
        ("7-eleven", ("7 eleven", "7 Eleven", "")),
        ("cake", ("cake", "Cake", "")),
        ("to zehpra", ("zehpra", "Zephra", "typo")),
        ("coper ladel", ("coper ladel", "The Copper Ladle", "typo")),
        ("golden warden", ("golden warden", "Golden Garden", "typo")),
        ("car cash", ("car cash", "car wash", "typo")),
        ("the dragon one", ("dragon", "Golden Dragon", "partial")),
        ("golden", ("golden", "Golden Dragon", "Golden Garden", "partial")),
        ("quill", ("quill", "Quill Books", "Quill Press", "partial")),
        ("golden dragon", ("golden dragon", "Golden Dragon", "")),
        ("brulto", ("brulto", "Café Brûlot", "partialtypo")),
        ("stop ccc", ("stop ccc", "Mill Stop ccc", "partial")),
    ],
)
def test_text_links_to_value(kb, text, expected):
    assert describe_matches(kb, text) == [expected]


@pytest.mark.parametrize(
    "text", ["take me home", "I want to go", "on the", "7", "4 miles", "mill stop", "zpehrra", "lake", "cash", ""]
)
def test_text_does_not_link(kb, text):
    assert describe_matches(kb, text) == []


def test_completion(kb):
    assert kb.complete_value("Gol", 5) == ["Golden Dragon", "Golden Garden"]
    assert kb.complete_value("copp", 5) == ["The Copper Ladle"]
    assert kb.complete_value("4", 5) == kb.complete_value(" ", 5) == []
    assert len(kb.complete_value("mill", 3)) == 3


@pytest.mark.parametrize(("text", "row_count"), [("zinc", 3), ("quill", 41), ("1984", 1)])
def test_value_filter_selects_every_spelling(kb, text, row_count):
    (match,) = kb.match_values([text], KNOWN_WORDS)
    condition, parameters = kb.get_value_filter_sql(match.table, match.column, "p", match.values)
    assert kb.execute(f"SELECT count(*) FROM {kb.get_table_sql('places')} p WHERE {condition}", parameters) == [
        (row_count,)
    ]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["Zephra", "Starlite"]), st.integers(0, 4), st.sampled_from("qxz"), st.integers(0, 3))
def test_any_single_typo_is_corrected(kb, name, index, letter, edit_type):
    word = name.lower()
    head, current, following, tail = word[:index], word[index], word[index + 1], word[index + 2 :]
    middle = [following, letter + current + following, letter + following, following + current][edit_type]
    assert [match.values for match in kb.match_values(["to", head + middle + tail], KNOWN_WORDS)] == [(name,)]


def test_value_links_in_every_table_that_has_it():
    tables = {f"table{number}": [{"city": "Lyon" if number % 50 == 0 else f"Town{number}"}] for number in range(100)}
    with KnowledgeBase.from_rows(tables) as kb:
        assert [match.table for match in kb.match_values(["in", "lyon"], KNOWN_WORDS)] == ["table0", "table50"]
