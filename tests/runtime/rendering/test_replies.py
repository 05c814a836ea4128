import pytest
from response_support import ROLE_TABLES, Conversation

from rowtalk.runtime.rendering.quantities import format_distance, format_quantity
from rowtalk.runtime.rendering.suggestions import suggest_questions

REPLIES = [
    ('select * from places where type = "gas station"', "ok", "Voltara is at 18 Millrace Road, 1.4 miles away."),
    ('select address from places where name = "Corvid"', "ok", "Which one: Corvid Coffee or Corvid Books?"),
    ('select address from places where type = "pharmacy"', "ok", "I have no address for Quill Pharmacy."),
    ('select * from places where type = "pharmacy" unchecked "open now"', "ok",
     'Quill Pharmacy is 2 miles away. I couldn\'t check "open now".'),
    ('select count(*) from places where type = "gas station"', "ok", "I found 2 gas stations."),
    ('select * from restaurants where area = "centre"', "ok",
     "I found Osteria Belvento, Jade Pavilion, Saffron Gate and 1 more."),
    ('select * from restaurants where name = "Nonna Pia" check price = "expensive"', "ok",
     "No, Nonna Pia is in the cheap price range."),
    ('exists * from restaurants where food = "Greek"', "no_match", "No, I found no restaurants serving Greek food."),
    ('navigate * from restaurants where food = "Indian"', "ok", "Which one: Saffron Gate or Tamarind Yard?"),
    ("select * from weather", "ok", "Averly today: rain, low 45F, high 53F."),
    ('select * from weather where date = "today" check condition = "rainy"', "ok", "Yes, Averly today: rain."),
    ('select * from weather where date = "Friday"', "no_match", "I have no forecast on Friday for Averly."),
    ('select * from weather where date = "blorp"', "out_of_scope", 'I couldn\'t read "blorp" as a date.'),
    ('select * from events where date = "today"', "ok",
     "Today you have team meeting at 10 am and yoga class at 6:30 pm."),
    ('select party from events where event = "team meeting"', "ok", "You have team meeting with Ines."),
    ('free "today at 10 am"', "ok", "No, you have team meeting today at 10 am."),
    ('free "Sunday"', "ok", "Yes, you're free on Sunday."),
    ('cancel where event = "massage"', "no_match", "I found no events called massage."),
    ('select sum(amount) from expenses where category = "groceries" and date = "last month"', "ok",
     "Total amount where category is groceries, in February 2027: $412.80."),
    ("select category, sum(amount) from expenses group by category", "ok",
     "Total amount by category: groceries ($417.80) and rent ($1,200.00)."),
    ("select category, count(*) from expenses group by category order by count(*) desc limit 1", "ok",
     "Category with the highest number of expenses: groceries (3)."),
    ("select location, min(low) from weather group by location", "ok",
     "Lowest low by location: Averly (44°F) and Dunmere (23°F)."),
    ('select count(*) from expenses where category = "travel"', "no_match",
     'No expense has the category "travel". The categories are groceries and rent.'),
    ('select sum(amount) from expenses where date = "2020"', "no_match", "I found no expenses with an amount in 2020."),
    ('select city from Customers where FirstName = "Ada Marsh"', "ok", "The city of Ada Marsh is Leeds."),
    ('select city from Customers where LastName = "Marsh"', "ok",
     "City of customers where last name is Marsh: Ada Marsh (Leeds) and Cy Marsh (York)."),
    ("select Customers.FirstName, Customers.LastName, count(*) from orders group by Customers.id", "ok",
     "Number of orders by customer: Ada Marsh (2) and Ben Okoro (1)."),
    ('select total from orders where expenses.category = "rent"', "out_of_scope",
     "I can't answer that, because no foreign key connects orders and expenses."),
    ("select * from chargers order by distance limit 1", "out_of_scope",
     "I don't know your position, so I can't work out distances."),
    ('decline "blood type"', "out_of_scope", 'I found no table or column for "blood type".'),
    ("tell_time", "ok", "It's 9 am."),
    ('tell_date "Friday"', "ok", "That's Friday, March 5, 2027."),
]  # fmt: skip


@pytest.fixture
def conversation():
    with Conversation() as conversation:
        yield conversation


@pytest.mark.parametrize(("command", "status", "text"), REPLIES, ids=[command for command, *_ in REPLIES])
def test_reply_wording(conversation, command, status, text):
    reply = conversation.run(command)
    assert (reply.text, reply.status, reply.expects_answer) == (text, status, text.endswith("?"))
    assert reply.answer == {"Yes,": "yes", "No,": "no"}.get(text.split()[0])
    assert reply.table is None or not (reply.expects_answer or status == "out_of_scope")


def test_copies_and_sources_point_at_the_quoted_cells(conversation):
    reply = conversation.run('select phone from restaurants where name = "Nonna Pia"')
    assert [reply.text[copy.start : copy.end] for copy in reply.copies] == ["Nonna Pia", "01632 960502"]
    assert [(source.table, source.rowid, source.column) for source in reply.sources] == [
        ("restaurants", 2, "name"),
        ("restaurants", 2, "phone"),
    ]


def test_long_result_is_counted_in_the_text_and_cut_to_three_in_speech():
    script = "CREATE TABLE pets AS WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 1500) SELECT i AS age FROM n"
    with Conversation(script) as conversation:
        reply = conversation.run("select age from pets")
    assert reply.text == "Age of pets: 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 and 1,490 more."
    assert reply.speech == "Age of pets, one, two, three and one thousand four hundred ninety seven more."
    assert (reply.table.columns, len(reply.table.rows), reply.table.row_count) == (("age",), 1000, 1500)
    assert reply.as_json()["sql"] == reply.sql and reply.sql.startswith("SELECT")


def test_unreadable_cells_are_counted():
    values = ", ".join(f"('${amount}')" for amount in range(1, 21))
    with Conversation(f"CREATE TABLE bills (cost); INSERT INTO bills VALUES {values}, ('ask Sam')") as conversation:
        text = conversation.run("select sum(cost) from bills").text
    assert text == "Total cost: $210.00. I left out 1 cell that I couldn't read."


@pytest.mark.parametrize(("units", "distance"), [(None, "1.1 km"), ("imperial", "0.7 miles")])
def test_computed_distance_is_a_straight_line_in_the_host_units(units, distance):
    with Conversation(position=(45.76, 4.84), units=units) as conversation:
        text = conversation.run('select distance from chargers where name = "North Plug"').text
    assert text == f"The distance of North Plug is {distance}. Distances are in a straight line."


def test_host_units_convert_stored_distances_and_temperatures():
    with Conversation(ROLE_TABLES, units="metric") as conversation:
        assert conversation.run('select distance from places where name = "Voltara"').text == "Voltara is 2.3 km away."
        assert (
            conversation.run('select high from weather where date = "tomorrow"').text == "Averly tomorrow: high 20°C."
        )


@pytest.mark.parametrize(
    ("amount", "unit", "expected"),
    [(0.1 + 0.2, None, "0.3"), (2027, None, "2027"), (10**17 + 1, None, "100,000,000,000,000,001"),
     (1234567.125, "kg", "1,234,567.125 kg"), (-5, "$", "-$5.00"), (1, "mi", "1 mile"), (-1e-12, None, "0")],
)  # fmt: skip
def test_totals_are_exact(amount, unit, expected):
    assert format_quantity(amount, unit) == expected


def test_conversion_reads_a_decimal_comma():
    script = "CREATE TABLE runs (length); INSERT INTO runs VALUES ('1,609 km'), ('3,2 km'), ('0,5 km')"
    with Conversation(script) as conversation:
        conversation.run("select length from runs")
        assert conversation.run('convert "metres"').text == "Length of runs: 1609 m, 3200 m and 500 m."


def test_short_distances_use_small_units():
    assert (format_distance(123.4, None), format_distance(100, "imperial")) == ("120 m", "330 ft")


def test_suggestions_name_the_tables_columns():
    script = (
        "CREATE TABLE Products (id INTEGER PRIMARY KEY, name, UnitPrice); INSERT INTO Products VALUES (1, 'Lamp', 3)"
    )
    with Conversation(script) as conversation:
        assert suggest_questions(conversation.context.catalog) == [
            "which product has the highest unit price?",
            "how many products are there?",
            "what is the unit price of Lamp?",
        ]
        assert conversation.run("help").text.startswith('I can help with products. Try "which product')
