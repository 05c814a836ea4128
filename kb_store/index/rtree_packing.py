"""Bulk loading of an empty three-dimensional R*Tree, by writing packed nodes to its shadow tables.

The node format is part of SQLite's stable file format: a header, then cells of a big-endian id and float32 bounds.
"""

import sqlite3
import struct
from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CELL = np.dtype([("id", ">i8"), ("box", ">f4", (3, 2))])  # box: [axis, minimum or maximum]
_NODE_HEADER = struct.Struct(">HH")  # the tree's depth, in the root only, and the cell count
_ROOT_NODE = 1
_CURVE_BITS = 24  # for each of latitude and longitude


def build_leaf_cells(rowids: array[int], flat_points: array[float], code_extent: float) -> NDArray[Any]:
    """Return a cell for each (latitude, longitude, code), ordered by code and then along a Z-order curve."""
    points = np.frombuffer(flat_points, dtype=np.float32).reshape(-1, 3)
    order = np.argsort(_compute_curve_positions(points))
    cells = np.empty(len(points), dtype=_CELL)
    cells["id"] = np.frombuffer(rowids, dtype=np.int64)[order]
    for axis, extent in enumerate((0, 0, code_extent)):
        values = points[order, axis]
        cells["box"][:, axis, 0] = np.nextafter(values, -np.inf)  # outwards, to cover the rounding to float32
        cells["box"][:, axis, 1] = np.nextafter(values + extent, np.inf)
    return cells


def write_nodes(db: sqlite3.Connection, rtree_sql: str, cells: NDArray[Any]) -> None:
    """Write one level of nodes at a time, from the leaves to the root."""
    node_size = db.execute(f"SELECT length(data) FROM {rtree_sql}_node").fetchone()[0]
    capacity = (node_size - _NODE_HEADER.size) // _CELL.itemsize
    next_node, depth = _ROOT_NODE + 1, 0
    while True:
        starts = np.arange(0, len(cells), capacity)
        is_root = len(starts) == 1
        first_node = _ROOT_NODE if is_root else next_node
        groups = (cells[start : start + capacity] for start in starts)
        nodes = (
            (_NODE_HEADER.pack(depth * is_root, len(group)) + group.tobytes()).ljust(node_size, b"\0")
            for group in groups
        )
        db.executemany(f"REPLACE INTO {rtree_sql}_node VALUES (?, ?)", enumerate(nodes, first_node))
        order = np.argsort(cells["id"])
        db.executemany(
            f"INSERT INTO {rtree_sql}_{'parent' if depth else 'rowid'} VALUES (?, ?)",
            zip(cells["id"][order].astype(np.int64).data, (first_node + order // capacity).data, strict=True),
        )
        if is_root:
            return
        parents = np.empty(len(starts), dtype=_CELL)
        parents["id"] = np.arange(first_node, first_node + len(starts))
        parents["box"][:, :, 0] = np.minimum.reduceat(cells["box"][:, :, 0], starts)
        parents["box"][:, :, 1] = np.maximum.reduceat(cells["box"][:, :, 1], starts)
        cells, next_node, depth = parents, next_node + len(starts), depth + 1


def _compute_curve_positions(points: NDArray[np.float32]) -> NDArray[np.int64]:
    positions = points[:, 2].astype(np.int64) << 2 * _CURVE_BITS
    for axis, limit in enumerate((90, 180)):
        steps = ((points[:, axis].astype(np.float64) + limit) / (2 * limit) * (2**_CURVE_BITS - 1)).astype(np.int64)
        for bit in range(_CURVE_BITS):
            positions |= (steps >> bit & 1) << 2 * bit + axis
    return positions
