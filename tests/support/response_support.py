"""A conversation that is driven by statements instead of a network, over a small KB."""

from dataclasses import replace
from datetime import datetime, timedelta

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.reply import Reply
from rowtalk.runtime.tracking.confirmation import get_confirmation
from rowtalk.runtime.tracking.interpretation import Interpretation
from rowtalk.runtime.tracking.responder import respond
from rowtalk.runtime.tracking.state import DialogState

NOW = datetime(2027, 3, 1, 9, 0)  # a Monday

ROLE_TABLES = """
CREATE TABLE places (name, type, address, distance, traffic);
INSERT INTO places VALUES
  ('Voltara', 'gas station', '18 Millrace Road', '1.4 miles', 'no traffic'),
  ('Brandock Fuels', 'gas station', '402 Ridgeback Avenue', '3 miles', 'heavy traffic'),
  ('Corvid Coffee', 'coffee shop', '7 Lantern Row', '0.6 miles', 'no traffic'),
  ('Corvid Books', 'bookstore', '9 Lantern Row', '0.7 miles', 'no traffic'),
  ('Quill Pharmacy', 'pharmacy', NULL, '2 miles', 'heavy traffic');
CREATE TABLE restaurants (name, food, area, price, address, phone);
INSERT INTO restaurants VALUES
  ('Osteria Belvento', 'Italian', 'centre', 'expensive', '12 Guildhall Place', '01632 960501'),
  ('Nonna Pia', 'Italian', 'north', 'cheap', '83 Kiln Street', '01632 960502'),
  ('Jade Pavilion', 'Chinese', 'centre', 'moderate', '5 Weavers Yard', NULL),
  ('Saffron Gate', 'Indian', 'centre', 'cheap', '2 Fore Street', '01632 960504'),
  ('Tamarind Yard', 'Indian', 'centre', 'moderate', '6 Fore Street', '01632 960505');
CREATE TABLE weather (location, date, condition, low, high);
INSERT INTO weather VALUES
  ('Averly', '2027-03-01', 'rain', '45F', '53F'), ('Averly', '2027-03-02', 'windy', '50F', '68F'),
  ('Averly', '2027-03-03', 'sunny', '44F', '52F'), ('Dunmere', '2027-03-01', 'snow', '23F', '32F');
CREATE TABLE events (event, date, time, party, room, agenda);
INSERT INTO events VALUES
  ('team meeting', '2027-03-01', '10 am', 'Ines', 'Room 4', 'plan the release'),
  ('yoga class', '2027-03-01', '6:30 pm', NULL, NULL, NULL),
  ('budget meeting', '2027-03-02', '11 am', 'Tobias', 'Boardroom', NULL),
  ('dentist', '2027-03-03', '9:30 am', NULL, NULL, NULL);
"""
OTHER_TABLES = """
CREATE TABLE expenses (id INTEGER PRIMARY KEY, date, category, amount);
INSERT INTO expenses VALUES
  (1, '2027-02-03', 'groceries', '$12.10'), (2, '2027-02-17', 'groceries', '$400.70'),
  (3, '2027-02-20', 'rent', '$1,200.00'), (4, '2027-03-01', 'groceries', '$5.00');
CREATE TABLE Customers (id INTEGER PRIMARY KEY, FirstName, LastName, city);
INSERT INTO Customers VALUES (1, 'Ada', 'Marsh', 'Leeds'), (2, 'Ben', 'Okoro', 'York'), (3, 'Cy', 'Marsh', 'York');
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES Customers, total);
INSERT INTO orders VALUES (1, 1, 10), (2, 1, 25), (3, 2, 7);
CREATE TABLE chargers (name, latitude, longitude);
INSERT INTO chargers VALUES ('North Plug', 45.77, 4.84), ('South Plug', 45.70, 4.84);
"""


class Conversation:
    """Use as a context manager, which closes the KB."""

    def __init__(self, script: str = ROLE_TABLES + OTHER_TABLES, **context_fields) -> None:
        self.kb = KnowledgeBase.from_script(script)
        self.state = DialogState()
        context_fields.setdefault("defaults", {"weather.location": "Averly"})
        self._context = TurnContext(self.kb, build_catalog(self.kb.schema), **{"now": NOW, **context_fields})

    def __enter__(self):
        return self

    def __exit__(self, *exception) -> None:
        self.kb.close()

    @property
    def context(self) -> TurnContext:
        return replace(self._context, catalog=build_catalog(self.kb.schema))

    def advance_clock(self, seconds: float) -> None:
        self._context = replace(self._context, now=self._context.now + timedelta(seconds=seconds))

    def send(self, utterance: str, *commands: str, is_confident: bool = True) -> Reply:
        """Run a turn in which the network, if it is asked, writes `commands`."""
        context, interpretation = self.context, None
        if not get_confirmation(utterance, self.state, context.now):
            statements = tuple(parse_statement(command, context.catalog) for command in commands or ("okay",))
            interpretation = Interpretation(statements, is_confident)
        reply, self.state = respond(utterance, interpretation, self.state, context)
        return reply

    def run(self, *commands: str, is_confident: bool = True) -> Reply:
        return self.send("please", *commands, is_confident=is_confident)

    def get_events(self) -> list[tuple]:
        return self.kb.execute(f"SELECT * FROM {self.kb.get_table_sql('events')}")
