from zoneinfo import ZoneInfo

from response_support import NOW, Conversation

SCRIPT = "CREATE TABLE events (event, date); INSERT INTO events VALUES ('gym', '2027-03-02T09:00:00{offset}');"


def start_conversation(offset: str, zone_name: str) -> Conversation:
    return Conversation(SCRIPT.format(offset=offset), now=NOW.replace(tzinfo=ZoneInfo(zone_name)))


def test_calendar_in_another_zone_is_named_and_not_rescheduled():
    with start_conversation("Z", "Asia/Tokyo") as conversation:
        assert conversation.run("select * from events").text.endswith("are in UTC, not your time zone.")
        assert conversation.run('free "tomorrow at 6 pm"').answer is None
        for command in ('add title "tea" when "Friday at 3 pm"', 'change where event = "gym" set when "3 pm"'):
            assert conversation.run(command).status == "out_of_scope"
            conversation.send("yes")
        assert conversation.get_events() == [("gym", "2027-03-02T09:00:00Z")]


def test_offset_follows_daylight_saving_time():
    with start_conversation("+01:00", "Europe/Paris") as conversation:
        assert conversation.run("select * from events").text == "You have gym tomorrow at 9 am."
        conversation.run('change where event = "gym" set when "July 5"')
        conversation.send("yes")
        assert conversation.get_events() == [("gym", "2027-07-05T09:00:00+02:00")]
