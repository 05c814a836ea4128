"""Finding a remembered row in the history, and again in the KB."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.runtime.context.catalog import CatalogTable
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.errors import StaleRowError, UnknownRowError
from rowtalk.runtime.query.sql_text import get_rowid_name
from rowtalk.runtime.query.tree import CellValue, Record, RowReference

type History = Sequence[tuple[int, Sequence[Record]]]  # each result's turn and told rows, oldest first

_MAX_CANDIDATES = 100


def find_record(reference: RowReference, history: History) -> Record:
    """Return the record as it was told. Raises `UnknownRowError`."""
    if reference.row:
        return reference.row
    told = next((records for turn, records in reversed(history) if records and reference.turn in (None, turn)), ())
    if not 1 <= abs(reference.position) <= len(told):
        raise UnknownRowError(reference, len(told))
    return told[reference.position - (reference.position > 0)]


def reread_record(record: Record, context: TurnContext) -> Record:
    """Return a remembered row as it is now. Raises `StaleRowError` if it no longer exists.

    A rowid alone proves nothing, because SQLite reuses and renumbers rowids. The cells have to agree too.
    """
    table = context.catalog.tables.get(record.table)
    if table is None:
        raise StaleRowError(record)
    remembered = dict(record.cells)
    kept = {name: remembered[name] for name in _get_derived_columns(table, remembered, context) if name in remembered}
    columns = [name for name, column in table.columns.items() if not column.is_computed_distance]
    recurrence = table.role_columns.get("recurrence")
    compared = {
        name: cell
        for name, cell in remembered.items()
        if name in columns and name not in kept and table.columns[name] is not recurrence
    }
    rowid_name = get_rowid_name(table)

    def read_rows(cells: Mapping[str, CellValue]) -> list[Record]:
        selected = ", ".join(f"t.{quote_identifier(name)}" for name in columns)
        condition = " AND ".join(f"t.{quote_identifier(name)} IS ?" for name in cells)
        source = context.kb.get_table_sql(table.name)
        sql = f"SELECT {rowid_name or 0}, {selected} FROM {source} AS t WHERE {condition or 0}"
        rows = context.kb.execute(sql, tuple(cells.values()), _MAX_CANDIDATES)
        return [create_record(table.name, columns, row) for row in rows]

    same_rowid = read_rows({rowid_name: record.rowid}) if rowid_name and record.rowid else []
    if same_rowid and compared.items() <= dict(same_rowid[0].cells).items():
        current: Record | None = same_rowid[0]
    else:
        filled = {name: cell for name, cell in compared.items() if cell not in (None, "")}
        identity = {name: compared[name] for name in _get_identity_columns(table) if name in compared}
        current = _choose_candidate(table, filled, identity, same_rowid, read_rows(identity or filled))
    if current is None:
        raise StaleRowError(record)
    return replace(current, cells=tuple((dict(current.cells) | kept).items()))


def create_record(table: str, columns: Sequence[str], row: Sequence[object]) -> Record:
    """`row` is the rowid, then the cell of each of `columns`. Blobs become None."""
    cells = (cell if isinstance(cell, str | int | float) else None for cell in row[1:])
    return Record(table, row[0] if isinstance(row[0], int) else 0, tuple(zip(columns, cells, strict=True)))


def _get_derived_columns(table: CatalogTable, cells: Mapping[str, CellValue], context: TurnContext) -> list[str]:
    """Return the columns whose remembered cells were computed: a distance, or the date of a series' occurrence."""
    roles = table.role_columns
    names = [column.name for column in table.columns.values() if column.is_computed_distance]
    if "distance" in roles and table.stored.coordinates and context.position:
        names.append(roles["distance"].name)
    if "recurrence" in roles and "date" in roles and cells.get(roles["recurrence"].name):
        names.append(roles["date"].name)
    return names


def _get_identity_columns(table: CatalogTable) -> list[str]:
    role_names = {"weather": ("location", "date"), "events": ("event", "date")}.get(table.role or "")
    if role_names:
        return [table.role_columns[name].name for name in role_names if name in table.role_columns]
    return list(table.name_columns)


def _choose_candidate(
    table: CatalogTable,
    cells: Mapping[str, CellValue],
    identity: Mapping[str, CellValue],
    same_rowid: Sequence[Record],
    same_identity: Sequence[Record],
) -> Record | None:
    """Choose the row that has been edited or renumbered. `cells` are the remembered cells that are not empty."""

    def count_shared(row: Record) -> int:
        return len(cells.items() & set(row.cells))

    best = max(same_identity, key=count_shared, default=None)
    if best and count_shared(best) == len(cells):
        return best
    if table.role == "weather":
        return best
    if same_rowid and same_rowid[0] in same_identity and 2 * count_shared(same_rowid[0]) >= len(cells):
        return same_rowid[0]
    is_identity_unique = bool(identity) and all(table.columns[name].stored.is_unique for name in identity)
    address = table.role_columns.get("address")
    is_other_branch = best and address and dict(best.cells)[address.name] != cells.get(address.name)
    if best and table.role and not is_other_branch and 2 * count_shared(best) > len(cells):
        return best
    if not same_rowid:
        return None
    row = same_rowid[0]
    title = table.role_columns.get("event")
    is_moved_event = title is not None and (title.name, cells.get(title.name)) in row.cells
    is_edited = count_shared(row) >= max(2, len(cells) - 1) or (is_identity_unique and row in same_identity)
    return row if is_moved_event or is_edited else None
