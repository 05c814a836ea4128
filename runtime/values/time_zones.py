"""UTC offsets in stored cells. Queries read every cell as wall-clock time, which is right only for local offsets."""

import re
from collections.abc import Iterable
from datetime import datetime, tzinfo

SCHEDULE_ROLE_NAMES = ("date", "time", "end_time")
_OFFSET = re.compile(r"(?<=\d)(?:Z|[+-]\d\d:?\d\d)$")


def find_foreign_zone(cells: Iterable[str], time_zone: tzinfo | None) -> str | None:
    """Return the first UTC offset that `time_zone` does not have at that cell's time. None is the system's zone."""
    for cell in cells:
        moment = _parse_aware_cell(cell)
        if moment and moment.utcoffset() != moment.astimezone(time_zone).utcoffset():
            return moment.tzname()
    return None


def localize_offset(cell: str, time_zone: tzinfo | None) -> str:
    """Keep the wall-clock time of `cell`, and correct its offset, which daylight saving time may have changed."""
    moment = _parse_aware_cell(cell)
    if moment is None or find_foreign_zone([cell], time_zone) is None:
        return cell
    local = moment.replace(tzinfo=time_zone).astimezone(time_zone)
    return _OFFSET.sub(local.strftime("%:z"), cell)


def _parse_aware_cell(cell: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(cell) if _OFFSET.search(cell) else None
    except ValueError:
        return None
    return moment if moment and moment.tzinfo and 1 < moment.year < 9999 else None
