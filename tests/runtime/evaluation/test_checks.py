import pytest

from rowtalk.runtime.dialogs import Turn
from rowtalk.runtime.evaluation.checks import check_turn, contains_phrase, grade_turn
from rowtalk.runtime.reply import Action, Reply, ResultTable

ADDED = Action("add_event", {"event": "Piano lesson", "date": "2027-03-04"})
NAVIGATION = Action("navigate", {"name": "Zephra"})


def run_checks(text="", reply_status="ok", actions=(), **checks):
    return check_turn(Turn("hi", **checks), Reply(text, reply_status, (), actions))


@pytest.mark.parametrize(
    ("text", "value", "found"),
    [
        ("ZEPHRA is near.", "zephra", True),
        ("Zephrana is near.", "Zephra", False),
        ("It is 2.4 miles.", "4 miles", False),
        ("It is 14 miles.", "4 miles", False),
        ("It is 2.4 miles, not 4 miles.", "4 miles", True),
        ("It is 2.4 miles.", "2", False),
        ("There are 2.", "2", True),
        ("It is 1,200 m.", "200 m", False),
        ("Rooms 1,2 and 3", "2", True),
        ("It costs $4.50.", "$4.50", True),
        ("Try C++ (upstairs).", "c++ (upstairs)", True),
        ("abc", "a.c", False),
        ("Cafe\u0301  Straße", "café STRASSE", True),
        ("Café", "Caf", False),
    ],
)
def test_values_match_as_whole_words(text, value, found):
    assert contains_phrase(text, value) is found


def test_expect_and_reject():
    assert run_checks("Zephra, four miles", expect=("Zephra", ("4 miles", "four miles")), reject=("Tarn",)) == ()
    assert run_checks("Tarn", expect=(("a", "b"),), reject=("Tarn",)) == ('lacks "a" or "b"', 'says "Tarn"')


def test_status_must_be_ok_unless_given():
    assert run_checks(reply_status="no_match", expect=()) == ("status is no_match, not ok",)
    assert run_checks(reply_status="no_match", status="no_match") == ()
    assert run_checks(status="out_of_scope") == ("status is ok, not out_of_scope",)


def test_a_turn_without_checks_cannot_fail():
    assert run_checks(reply_status="no_match", actions=(ADDED,)) == ()


def test_only_a_turn_that_asks_for_an_action_may_write():
    assert run_checks(actions=(ADDED,), status="ok") == ("wrote to the KB (add_event)",)
    assert run_checks(actions=(NAVIGATION,), status="ok") == ()
    assert run_checks(actions=(NAVIGATION,), action="add_event") == ("did not raise add_event",)


def test_action_values_are_found_in_that_action():
    assert run_checks(actions=(NAVIGATION, ADDED), action="add_event", action_values=("piano", "2027-03-04")) == ()
    assert run_checks(actions=(NAVIGATION, ADDED), action="add_event", action_values=("Zephra",)) == (
        'add_event lacks "Zephra"',
    )
    assert run_checks(action_values=("Zephra",)) == ("did not raise an action",)


def test_an_expected_action_does_not_excuse_another_write():
    assert run_checks(actions=(NAVIGATION, ADDED), action="navigate") == ("wrote to the KB (add_event)",)


def test_action_none_forbids_every_action():
    assert run_checks(action="none") == ()
    assert run_checks(actions=(NAVIGATION,), action="none") == ("raised navigate",)


@pytest.mark.parametrize(
    ("rows", "row_count", "expected", "passes"),
    [
        ((("a", 1), ("b", 2)), 2, ((2, "b"), (1, "a")), True),
        ((("a", 1), ("b", 2)), 2, (("a",), ("b",)), True),
        ((("a", 1), ("b", 2)), 2, (("a", 2), ("b", 1)), False),
        ((("a", 1), ("b", 2)), 2, (("a",),), False),
        ((("1,200", None),), 1, ((1200.0, ""),), True),
        (((0.1 + 0.2,),), 1, ((0.3,),), True),
        ((("a",),), 1001, (("a",),), False),
        ((("a",),), 1, (), False),
        ((), 0, (), True),
    ],
)
def test_rows_compare_as_a_set_under_any_choice_of_columns(rows, row_count, expected, passes):
    reply = Reply("", "ok" if rows else "no_match", (), (), table=ResultTable((), rows, row_count))
    assert (check_turn(Turn("hi", rows=expected), reply) == ()) is passes


@pytest.mark.parametrize(
    ("reply", "grade", "is_wrong_write"),
    [
        (Reply("Added.", "ok", (), (ADDED,)), "right", False),
        (Reply("Add it?", "ok", (), (), expects_answer=True), "declined", False),
        (Reply("I can't.", "out_of_scope", (), ()), "declined", False),
        (Reply("I found none.", "no_match", (), ()), "wrong", False),
        (Reply("Done.", "ok", (), (ADDED,)), "wrong", False),
        (Reply("Added.", "ok", (), (Action("add_event", {"event": "Tuba"}),)), "wrong", True),
        (Reply("Anything else?", "ok", (), (Action("cancel_event", {}),), expects_answer=True), "wrong", True),
    ],
)
def test_grades(reply, grade, is_wrong_write):
    result = grade_turn(Turn("hi", expect=("Added",), action="add_event", action_values=("piano",)), reply)
    assert (result.grade, result.is_wrong_write) == (grade, is_wrong_write)
