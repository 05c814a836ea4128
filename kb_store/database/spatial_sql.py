"""SQL for great-circle distances and for the bounding boxes that prefilter them."""

import math
from typing import NamedTuple

from rowtalk.kb_store.database.key_sql import build_key_sql
from rowtalk.kb_store.database.schema import Table
from rowtalk.kb_store.database.sql_functions import EARTH_RADIUS_M
from rowtalk.kb_store.errors import RowtalkError

type SqlFragment = tuple[str, tuple[str | float, ...]]  # SQL text with "?" placeholders, and their parameters
_MARGIN_DEGREES = 1e-6  # covers rounding errors


class BoundingBox(NamedTuple):
    south: float
    north: float
    west: float
    east: float


def compute_bounding_boxes(latitude: float, longitude: float, radius_m: float) -> list[BoundingBox]:
    """Return one box that contains the circle, or two if it crosses the antimeridian."""
    angle = math.degrees(max(radius_m, 0) / EARTH_RADIUS_M) + _MARGIN_DEGREES
    south, north = latitude - angle, latitude + angle
    if south <= -90 or north >= 90:
        return [BoundingBox(max(south, -90), min(north, 90), -180, 180)]
    ratio = math.sin(math.radians(angle)) / math.cos(math.radians(latitude))
    half_width = math.degrees(math.asin(min(ratio, 1.0))) + _MARGIN_DEGREES
    west, east = (longitude - half_width + 180) % 360 - 180, (longitude + half_width + 180) % 360 - 180
    if west <= east:
        return [BoundingBox(south, north, west, east)]
    return [BoundingBox(south, north, west, 180), BoundingBox(south, north, -180, east)]


def build_coordinate_sql(table: Table, alias: str) -> tuple[str, str]:
    if table.coordinates is None:
        raise RowtalkError(f"The table {table.name} has no latitude and longitude columns.")
    latitude, longitude = (build_key_sql(table.get_column(name), alias) for name in table.coordinates)
    return latitude, longitude


def build_distance_sql(table: Table, alias: str, latitude: float, longitude: float) -> SqlFragment:
    return f"rowtalk_distance({', '.join(build_coordinate_sql(table, alias))}, ?, ?)", (latitude, longitude)


def build_box_filter_sql(table: Table, alias: str, boxes: list[BoundingBox]) -> SqlFragment:
    latitude, longitude = build_coordinate_sql(table, alias)
    condition = " OR ".join([f"{latitude} BETWEEN ? AND ? AND {longitude} BETWEEN ? AND ?"] * len(boxes))
    return f"({condition})", tuple(bound for box in boxes for bound in box)
