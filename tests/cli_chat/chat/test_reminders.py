from datetime import datetime

import pytest
from chat_support import create_car_kb
from scripted_model import install_scripted_model

from rowtalk.cli_chat.chat.reminders import ReminderMonitor
from rowtalk.runtime import Assistant

NOTICE = "dentist appointment, 11 am"


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["10:59:00", "10:59:59", "11:00:00", "11:00:30", "11:01:00"], [[], [], [NOTICE], [], []]),
        (["10:00:00", "15:00:00"], [[], [NOTICE]]),  # a suspend
        (["11:00:30", "10:30:00", "11:00:00"], [[NOTICE], [], []]),  # the clock is set back
        (["11:01:00"], [[]]),
    ],
)
def test_an_event_is_reported_once(tmp_path, monkeypatch, times, expected):
    install_scripted_model(monkeypatch)
    moments = [datetime.fromisoformat(f"2027-03-05T{time}") for time in times]
    with Assistant.open(create_car_kb(tmp_path), now=moments[0]) as assistant:
        monitor, notices = ReminderMonitor(assistant), []
        for moment in moments:
            assistant.environment.fixed_now = moment
            notices.append(monitor.poll_notices())
            assert monitor.get_poll_delay() == pytest.approx(60 - moment.second, abs=0.1)
    assert notices == expected
