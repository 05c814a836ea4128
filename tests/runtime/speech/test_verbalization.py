import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowtalk.runtime.speech.verbalization import verbalize_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Total: $412.80.", "Total, four hundred twelve dollars and eighty cents."),
        ("-£1,200.00", "minus one thousand two hundred pounds"),
        ("at 6:30 pm or 09:05:00", "at six thirty PM or nine oh five AM"),
        ("from 14:00 to 10 pm", "from two PM to ten PM"),
        ("on 2027-03-01", "on March first, twenty twenty seven"),
        ("Wednesday, March 22", "Wednesday, March twenty second"),
        ("low -5C, high 67F", "low minus five degrees Celsius, high sixty seven degrees Fahrenheit"),
        ("in Room 3C", "in Room three C"),
        ("1.4 km, 1 km", "one point four kilometres, one kilometre"),
        ("01632 960502", "zero one six three two, nine six zero five zero two"),
        ("(415) 555-0134", "four one five, five five five, zero one three four"),
        ("12 N 5th Ave", "twelve North fifth Avenue"),
        ("with Dr. Okoro on Elm Dr", "with Doctor Okoro on Elm Drive"),
        ("at St Mary's on High St.", "at Saint Mary's on High Street."),
        ("Ember & Oat (12%)", "Ember and Oat, twelve percent"),
        ("ada@example.com", "ada at example dot com"),
        ("AV1 2GP", "A V one, two G P"),
    ],
)
def test_text_is_verbalized(text, expected):
    assert verbalize_text(text) == expected


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.text() | st.text("0123456789 .,:-$%°CFkmap/T"))
def test_speech_has_no_digit_or_symbol(text):
    assert all(
        character in " ,.?!'" or unicodedata.category(character)[0] in "LM" for character in verbalize_text(text)
    )
