"""Replies to statements that read no table."""

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.tree import Literal, SimpleStatement
from rowtalk.runtime.rendering.descriptions import quote_words
from rowtalk.runtime.rendering.phrases import Enumeration, Message, Phrase
from rowtalk.runtime.rendering.suggestions import describe_topics, suggest_questions
from rowtalk.runtime.values.formatting import format_time, format_time_value
from rowtalk.runtime.values.time_parser import parse_time_value
from rowtalk.runtime.values.time_value import TimeValue
from rowtalk.runtime.values.vocabulary import MONTH_NAMES, WEEKDAY_NAMES

_SMALL_TALK = {"hello": "Hello.", "thanks": "You're welcome.", "bye": "Goodbye.", "okay": "Okay."}


def render_simple_statement(statement: SimpleStatement, context: TurnContext) -> Message:
    """Word small talk, `help`, `decline`, `tell_time` and `tell_date`."""
    topics: Phrase = "This database has no tables."
    if context.catalog.tables and statement.verb in ("help", "decline"):
        topics = ["I can help with ", describe_topics(context.catalog), "."]
    match statement.verb, statement.argument:
        case "help", _:
            examples = [f'"{question.rstrip("?")}"' for question in suggest_questions(context.catalog, 2)]
            return Message([topics, [" Try ", Enumeration(examples, conjunction="or"), "."] if examples else ""])
        case "decline", Literal(text):
            return Message(["I found no table or column for ", quote_words(text), "."], "out_of_scope")
        case "decline", _:
            return Message(["Sorry, I can't do that. ", topics], "out_of_scope")
        case "tell_time", _:
            return Message(f"It's {format_time(context.now.hour * 60 + context.now.minute)}.")
        case "tell_date", argument:
            return _render_date(argument.text if argument else "today", context)
    return Message(_SMALL_TALK[statement.verb])


def _render_date(text: str, context: TurnContext) -> Message:
    value = parse_time_value(text, context.now, prefer_future=True)
    if value is None or value.days is None:
        return Message(["I couldn't read ", quote_words(text), " as a date."], "out_of_scope")
    (first, last), today = value.days, context.now.date()
    if first != last:
        return Message(f"That's {format_time_value(TimeValue(value.days), today)}.")
    subject = "Today is" if first == today else "That was" if first < today else "That's"
    weekday, month = WEEKDAY_NAMES[first.weekday()].title(), MONTH_NAMES[first.month - 1].title()
    return Message(f"{subject} {weekday}, {month} {first.day}, {first.year}.")
