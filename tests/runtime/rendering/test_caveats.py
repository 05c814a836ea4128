"""A reply states the value that decided it, and never claims more than the rows show."""

import pytest
from kb_support import index_table, run_script
from response_support import NOW, OTHER_TABLES, ROLE_TABLES, Conversation

from rowtalk.kb_store.index.layout import MIN_INDEXED_ROWS
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.execution import execute_query
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.query.resolution import resolve_statement

BOOK_TABLES = """
CREATE TABLE books (id INTEGER PRIMARY KEY, title, pages, price, stock);
INSERT INTO books VALUES (1, 'Dune', 412, '$10', 3), (2, 'Emma', 300, '$40', 2), (3, 'Ulm', 412, '$5', 1);
CREATE TABLE sales (book_id REFERENCES books, quantity);
INSERT INTO sales VALUES (1, 2), (1, 2), (1, 2), (2, 1);
CREATE TABLE jobs (client, kind, city, state, hours);
INSERT INTO jobs VALUES
  ('Owl', 'a', 'York', 'open', 3), ('Owl', 'b', 'York', 'open', 4), ('Owl', 'b', 'Hull', 'open', 9);
"""
CATEGORIES = " The categories are groceries and rent."

REPLIES = [
    ("select title from books order by pages desc limit 1",
     "Book with the highest pages: Dune (pages 412). It is tied with at least one other on pages."),
    ("select title from books order by pages limit 1", "Book with the lowest pages: Emma (pages 300)."),
    ("select category from expenses group by category order by sum(amount) desc limit 1",
     "Category with the highest total amount: rent ($1,200.00)."),
    ("select title from books order by price * stock desc limit 1",
     "Book with the highest price times stock: Emma (price times stock $80.00, price $40, stock 2)."),
    ('select books.price from sales where books.title = "Dune"', "Book price of sales where book title is Dune: $10."),
    ('select quantity from sales where books.title = "Dune"',
     "Quantity of sales where book title is Dune: 2 (3 times)."),
    ("select min(pages), max(price) from books where stock > 1",
     "For books where stock is over 1, lowest pages is 300 and highest price is $40.00."),
    ('select sum(amount) from expenses where category = "food"', 'No expense has the category "food".' + CATEGORIES),
    ('exists * from books where title = "Moby"', 'No, no book has the title "Moby".'),
    ('select sum(price) from books where title = "Dune" or title = "Moby"',
     'Total price where title is Dune or Moby: $10.00. No book has the title "Moby".'),
    ('select * from books where title != "Moby" and pages > 900',
     'I found no books where title is not Moby and pages is over 900. No book has the title "Moby".'),
    ('select * from restaurants where food = "Greek" and area = "north"',
     'I found no restaurants serving Greek food in the north. No restaurant has the food "Greek".'),
    ('select * from places where distance < "2 miles"',
     "Corvid Coffee is at 7 Lantern Row, 0.6 miles away. I found 2 others too."),
    ('select * from places where distance < "0.65 miles"', "Corvid Coffee is at 7 Lantern Row, 0.6 miles away."),
    ('select * from weather where date = "this week" check condition = "snow"',
     "No, Averly today: rain; tomorrow: windy; and on Wednesday: sunny. The forecast ends on Wednesday."),
    ('exists * from weather where date = "tomorrow" and condition = "rain"',
     "No, I found no forecasts tomorrow showing rain for Averly."),
]  # fmt: skip


@pytest.fixture
def conversation():
    with Conversation(ROLE_TABLES + OTHER_TABLES + BOOK_TABLES) as conversation:
        yield conversation


@pytest.mark.parametrize(("command", "expected"), REPLIES, ids=[command for command, _ in REPLIES])
def test_reply_text(conversation, command, expected):
    assert conversation.run(command).text == expected


@pytest.mark.parametrize("items", ["exists *", "select count(*)"])
@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ('location = "Paris" and date = "today"', "I have no forecast for Paris today."),
        ('date = "next month"', "I have no forecast in April 2027 for Averly."),
    ],
)
def test_missing_forecast_is_not_a_no(conversation, items, condition, expected):
    reply = conversation.run(f'{items} from weather where {condition} and condition = "rain"')
    assert (reply.text, reply.answer, reply.status) == (expected, None, "no_match")


def test_unreadable_date_withholds_a_no():
    with Conversation(ROLE_TABLES + "INSERT INTO events (event, date) VALUES ('party', 'someday');") as conversation:
        reply = conversation.run('exists * from events where date = "Thursday"')
    assert (reply.text, reply.answer) == (
        "I found no events on Thursday. I left out 1 cell that I couldn't read.",
        None,
    )


def test_unselected_total_is_not_in_the_table_or_sql(conversation):
    reply = conversation.run("select category from expenses group by category order by sum(amount) desc limit 1")
    assert reply.table.rows == (("rent",),)
    assert conversation.kb.execute(reply.sql, reply.sql_parameters) == [("rent",)]


def test_summary_of_rows_includes_the_compared_column(conversation):
    assert "hours 4" in conversation.run("select * from jobs where hours < 5").text


def test_caption_keeps_caveats_and_omits_rows(conversation):
    reply = conversation.run('select category, sum(amount) from expenses group by category unchecked "in cash"')
    assert reply.caption == 'Total amount by category. I couldn\'t check "in cash".'
    assert conversation.run("select * from events").caption is None


def test_conversion_applies_to_the_table(conversation):
    conversation.run("select high from weather")
    assert conversation.run('convert "celsius"').table.rows == (("11.7°C",),)


def test_end_date_of_an_event_is_worded(conversation):
    conversation.run('add title "trip" when "Thursday to Saturday"')
    conversation.send("yes")
    assert (
        conversation.run('select * from events where event = "trip"').text
        == "You have trip on Thursday until Saturday."
    )


def test_row_without_a_name_is_called_unnamed(conversation):
    conversation.kb.insert_row("books", {"pages": 90})
    assert conversation.run("select title from books where pages < 100").text.endswith(": an unnamed one.")


def test_indexed_table_reports_ties(tmp_path):
    path = tmp_path / "kb.db"
    numbers = f"WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < {MIN_INDEXED_ROWS})"
    run_script(path, f"{BOOK_TABLES} {numbers} INSERT INTO books (title, pages) SELECT 'Zed', n % 100 FROM r;")
    index_table(path, "books")
    with KnowledgeBase.open(path) as kb:
        assert kb.is_indexed("books")
        context = TurnContext(kb, build_catalog(kb.schema), NOW)
        statement = parse_statement("select title from books order by pages desc limit 1", context.catalog)
        result = execute_query(resolve_statement(statement, context, ()), context)
    assert result.has_tie
