"""The R*Tree of a table with coordinates. Its third axis is the code of the row's first category."""

from array import array
from dataclasses import dataclass, field
from itertools import chain

from rowtalk.kb_store.index.layout import ROW_ALIAS
from rowtalk.kb_store.index.parts import IndexPart, RowidRange, build_code_sql

_CODE_EXTENT = 0.5  # boxes of zero volume would defeat the R*Tree's choice of subtree


@dataclass
class SpatialPart(IndexPart):
    _rowids: array[int] = field(default_factory=lambda: array("q"))
    _points: array[float] = field(default_factory=lambda: array("f"))

    def create_storage(self) -> None:
        self.db.execute(
            f"CREATE VIRTUAL TABLE {self.sql} USING rtree(row_id, south, north, west, east, min_code, max_code)"
        )

    def insert_rows(self, rowids: RowidRange) -> None:
        self.db.execute(
            f"INSERT INTO {self.sql} SELECT row_id, latitude, latitude, longitude, longitude, code, code + "
            f"{_CODE_EXTENT} "
            f"FROM ({self._points_sql})",
            rowids,
        )

    def delete_rows(self, rowids: RowidRange) -> None:
        self.db.execute(
            f"DELETE FROM {self.sql} WHERE row_id IN (SELECT rowid FROM {self.sql}_rowid WHERE rowid BETWEEN ? AND ?)",
            rowids,
        )

    def load_rows(self, rowids: RowidRange) -> None:
        rows = self.db.execute(self._points_sql, rowids).fetchall()
        self._rowids.extend(row[0] for row in rows)
        self._points.extend(chain.from_iterable(row[1:] for row in rows))

    def finish_loading(self) -> None:
        if self._rowids:
            from rowtalk.kb_store.index.rtree_packing import build_leaf_cells, write_nodes  # imports numpy

            cells = build_leaf_cells(self._rowids, self._points, _CODE_EXTENT)
            self._rowids, self._points = array("q"), array("f")
            write_nodes(self.db, self.sql, cells)

    @property
    def _points_sql(self) -> str:
        latitude, longitude = self.layout.coordinates.values()
        code = f"ifnull({build_code_sql(self.layout.category_columns[0])}, 0)" if self.layout.category_columns else "0"
        cells = f"{ROW_ALIAS}._rowid_ AS row_id, {latitude} AS latitude, {longitude} AS longitude, {code} AS code"
        # MATERIALIZED evaluates each key expression once.
        return (
            f"WITH points AS MATERIALIZED (SELECT {cells} {self._range_sql}) "
            "SELECT * FROM points WHERE latitude BETWEEN -90 AND 90 AND longitude BETWEEN -180 AND 180"
        )
