"""The chat in a pseudo-terminal."""

import os
import re
import stat
from contextlib import contextmanager

import pexpect
import pytest
from chat_support import ADDRESS, ASK_ADDRESS, ROWTALK, create_car_kb, create_clean_environment, execute_sql

COLOR = re.compile(r"\x1b\[(?:\d+;)*[349][0-8][;m]")
UP_KEY = "\x1b[A"


@pytest.fixture
def kb(tmp_path):
    return create_car_kb(tmp_path)


@contextmanager
def open_terminal(kb, *options, **variables):
    """Yield the process and its opening screen. It must exit with status 0 on Ctrl-D."""
    environment, arguments = create_clean_environment(kb.parent) | variables, ["chat", "--kb", str(kb), *options]
    with pexpect.spawn(ROWTALK, arguments, env=environment, encoding="utf-8", timeout=30) as child:
        child.delaybeforesend = None
        yield child, wait_for_prompt(child)
        child.sendcontrol("d")
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0


def wait_for_prompt(child):
    """Answer the cursor position request, as a terminal does. Returns the output before it."""
    child.expect_exact("\x1b[6n")
    output = child.before
    child.send("\x1b[2;1R")
    child.expect("car.db")  # the toolbar
    return output


def send_keys(child, keys):
    child.send(keys)
    return wait_for_prompt(child)


def test_the_opening_screen_highlights_chart_actions_and_toolbar(kb):
    with open_terminal(kb, "--now", "2027-03-05T11:00") as (child, opening):
        assert re.search(r"places +2 rows +name, type", opening) and "where's the nearest" in opening
        assert "[reminder]" in opening and "dentist appointment, 11 am" in opening
        output = send_keys(child, ASK_ADDRESS + "\r")
        assert re.search(rf"\x1b\[[\d;]*36[\d;]*m{ADDRESS}\x1b", output) and "──" not in output
        child.expect(r"CPU \| [\d.]+ ms")
        send_keys(child, "/reset\r")
        assert "█" in send_keys(child, "how many places are there for each type?\r")
        send_keys(child, "/reset\r")
        assert "[navigate]" in send_keys(child, "take me to Orvanta\r")


def test_keys_and_history(kb):
    with open_terminal(kb) as (child, _):
        send_keys(child, "never sent\x03")
        child.send("/k")
        child.expect("the tables and their columns")
        assert "rows" in send_keys(child, "\t\r")
        child.send("what is the address of orv\t")
        child.expect("Orvanta")
        assert ADDRESS in send_keys(child, "\r")
    (history,) = kb.parent.rglob("history")
    assert stat.S_IMODE(history.stat().st_mode) == 0o600 and "never sent" not in history.read_text()
    with open_terminal(kb) as (child, _):
        child.send(UP_KEY)
        child.expect("Orvanta")
        history.unlink()
        history.mkdir()  # not even root can append to a directory
        assert ADDRESS in send_keys(child, "\r")


def test_no_color_and_no_control_characters_from_the_kb(kb):
    execute_sql(kb, "UPDATE places SET address = ?", "44 Kestrel\x1b[31m\x07 Road")
    with open_terminal(kb, NO_COLOR="1") as (child, _):
        output = send_keys(child, ASK_ADDRESS + "\r")
        assert "44 Kestrel [31m  Road" in output and not COLOR.search(output)
        assert "no command /nope" in send_keys(child, "/nope\r")
        os.write(child.child_fd, b"caf\xe9 ")  # not UTF-8
        send_keys(child, "\r")
