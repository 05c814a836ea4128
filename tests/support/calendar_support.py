"""A calendar that is driven by statements in the query notation."""

from datetime import datetime

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.free_time import find_free_time
from rowtalk.runtime.events.occurrences import execute_event_query
from rowtalk.runtime.events.plan import WritePlan
from rowtalk.runtime.events.planning import plan_write
from rowtalk.runtime.events.writing import apply_plan
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.query.resolution import resolve_statement

NOW = datetime(2027, 3, 1, 10, 0)  # a Monday
EMPTY_TABLE = "CREATE TABLE events (event, date, time, party, room, agenda, end_time, location, recurrence);"
EVENTS = f"""{EMPTY_TABLE}
INSERT INTO events (event, date, time, end_time, recurrence) VALUES
  ('dentist', '2027-03-02', '09:30', NULL, NULL),
  ('review', '2027-03-02', '14:00', '15:30', NULL),
  ('swimming', '2027-02-02', '18:00', '19:00', 'RRULE:FREQ=WEEKLY;BYDAY=TU'),
  ('conference', '2027-03-10', NULL, '2027-03-12', NULL);
"""


class Calendar:
    """Use as a context manager, which closes the KB."""

    def __init__(self, source: str | KnowledgeBase = EVENTS, now: datetime = NOW) -> None:
        self.kb = KnowledgeBase.from_script(source) if isinstance(source, str) else source
        self.now = now
        self.history = []
        self._schema = self._catalog = None

    def __enter__(self):
        return self

    def __exit__(self, *exception) -> None:
        self.kb.close()

    @property
    def context(self) -> TurnContext:
        self.kb.refresh()
        if self.kb.schema is not self._schema:
            self._schema, self._catalog = self.kb.schema, build_catalog(self.kb.schema)
        return TurnContext(self.kb, self._catalog, self.now)

    def resolve_command(self, command: str):
        context = self.context
        return resolve_statement(parse_statement(command, context.catalog), context, self.history)

    def plan_command(self, command: str):
        return plan_write(self.resolve_command(command), self.context)

    def apply_command(self, command: str):
        plan = self.plan_command(command)
        assert isinstance(plan, WritePlan), plan
        return apply_plan(plan, self.context)

    def run_query(self, command: str):
        result = execute_event_query(self.resolve_command(command), self.context)
        self.history.append((len(self.history) + 1, result.records))
        return result

    def list_days(self, title: str, period: str = "this month") -> list[int]:
        result = self.run_query(f'select date from events where event = "{title}" and date = "{period}"')
        return [int(day[8:10]) for (day,) in result.rows]

    def find_free_time(self, command: str):
        return find_free_time(self.resolve_command(command), self.context)

    def read_rows(self, columns: str = "_rowid_, *", table: str = "events") -> list[tuple]:
        return self.kb.execute(f"SELECT {columns} FROM {self.kb.get_table_sql(table)} ORDER BY _rowid_")
