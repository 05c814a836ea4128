import pytest
from response_support import Conversation

SCRIPT = """
CREATE TABLE weather (location, date, condition);
INSERT INTO weather VALUES ('Averly', '2027-03-01', '{today}'), ('Averly', '2027-03-02', '{tomorrow}');
"""


@pytest.mark.parametrize("is_literal_stored", [False, True])
@pytest.mark.parametrize(
    ("literal", "stored", "expected"),
    [
        ("sunny", "sunshine", "yes"),
        ("drizzle", "drizzling", "yes"),
        ("cloudy", "clouds", "yes"),
        ("cloudy", "cloud", "yes"),
        ("rain", "showers", "yes"),
        ("rain", "Drizzling", "yes"),
        ("blizzard", "light snow", "no"),
        ("heavy rain", "drizzle", "no"),
        ("rain", "snow showers", "no"),
    ],
)
def test_condition_matches_its_other_spellings(literal, stored, expected, is_literal_stored):
    with Conversation(SCRIPT.format(today=stored, tomorrow=literal if is_literal_stored else "hail")) as conversation:
        assert conversation.run(f'select * from weather check condition = "{literal}"').answer == expected


def test_synonym_matches_every_stored_spelling():
    with Conversation(SCRIPT.format(today="showers", tomorrow="rain")) as conversation:
        assert conversation.run('select * from weather check condition = "wet"').answer == "yes"


def test_type_matches_every_stored_spelling():
    script = "CREATE TABLE places (name, type); INSERT INTO places VALUES ('A', 'cafe'), ('B', 'coffee shop')"
    with Conversation(script) as conversation:
        assert conversation.run('select count(*) from places where type = "cafe"').table.rows == ((2,),)
