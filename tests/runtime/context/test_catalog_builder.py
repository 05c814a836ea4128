import pytest

from rowtalk.kb_store.database.schema import Column, ForeignKey, Schema, Table
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.labels import pluralize_noun, singularize_noun, split_name
from rowtalk.runtime.context.schema_file import check_schema_file, read_schema_file

# The example in the documentation of rowtalk 0.1.
RELEASED_SCHEMA_FILE = """
[products]
nouns = ["product", "item", "piece of furniture"]
summary = ["price", "stock"]
columns.name = { kind = "name" }
columns.category = { kind = "category", words = ["category", "kind"], synonyms = { shelf = ["bookshelf", "storage"] } }
columns.price = { kind = "number", low = ["cheap", "affordable"], high = ["dear"], says = "it costs {}" }
columns.stock = { kind = "number", ignore = true }
"""


def make_table(name, column_names, **fields):
    return Table(name, tuple(Column(column, "text") for column in column_names.split()), **fields)


def build_table(name, column_names, **fields):
    return build_catalog(Schema((make_table(name, column_names, **fields),))).tables[name]


@pytest.fixture
def read_toml(tmp_path):
    def read_text(text):
        (tmp_path / "schema.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_schema_file(tmp_path / "schema.toml")

    return read_text


@pytest.mark.parametrize(
    ("name", "expected"),
    [("UnitPrice", "unit price"), ("dept_name", "dept name"), ("StuID", "stu id"), ("HTTPStatus", "http status"),
     ("address1", "address 1"), ("Größe (cm)", "größe cm"), ("%", "%")],
)  # fmt: skip
def test_names_are_split_into_words(name, expected):
    assert split_name(name) == expected


@pytest.mark.parametrize(
    ("singular", "plural"),
    [("order item", "order items"), ("category", "categories"), ("day", "days"), ("address", "addresses"),
     ("person", "people"), ("movie", "movies"), ("status", "statuses"), ("match", "matches"), ("staff", "staff"),
     ("course", "courses"), ("piece of furniture", "pieces of furniture")],
)  # fmt: skip
def test_nouns_inflect_in_both_directions(singular, plural):
    assert (pluralize_noun(singular), pluralize_noun(plural), pluralize_noun(singular, 1)) == (plural, plural, singular)
    assert (singularize_noun(plural), singularize_noun(singular)) == (singular, singular)


@pytest.mark.parametrize(
    ("table_name", "column_names", "expected"),
    [("people", "id LastName FirstName", ("FirstName", "LastName")), ("books", "author_name title", ("title",)),
     ("Departments", "head_name department_name", ("department_name",)), ("cities", "country city", ("city",)),
     ("logs", "level message", ())],
)  # fmt: skip
def test_name_columns_are_inferred(table_name, column_names, expected):
    assert build_table(table_name, column_names).name_columns == expected


@pytest.mark.parametrize(
    ("table_name", "column_names", "expected"),
    [("Places", "Name", "places"), ("event", "Title Date", "events"), ("weather", "city date", "weather"),
     ("weather", "zip date", None), ("events", "name date", None), ("calendar", "event date", None)],
)  # fmt: skip
def test_role_needs_the_table_name_and_key_columns(table_name, column_names, expected):
    assert build_table(table_name, column_names).role == expected


def test_coordinates_add_a_distance_column_unless_one_is_stored():
    assert build_table("stops", "name y x", coordinates=("y", "x")).columns["distance"].is_computed_distance
    assert list(build_table("stops", "Distance y x", coordinates=("y", "x")).columns) == ["Distance", "y", "x"]


def test_roles_have_synonyms_and_category_orders():
    catalog = build_catalog(Schema((make_table("Restaurants", "name Price"), make_table("weather", "City date"))))
    assert catalog.value_synonyms["philly"] == (("weather", "City", ("philadelphia",)),)
    assert [rank[0] for rank in catalog.tables["Restaurants"].columns["Price"].ranks] == [
        "cheap",
        "moderate",
        "expensive",
    ]


def test_released_schema_file_still_applies(read_toml):
    schema, schema_file = (
        Schema((make_table("products", "name category price stock"),)),
        read_toml(RELEASED_SCHEMA_FILE),
    )
    check_schema_file(schema_file, schema)
    catalog = build_catalog(schema, schema_file)
    table = catalog.tables["products"]
    assert (list(table.columns), table.summary_columns) == (["name", "category", "price"], ("price",))
    assert table.synonyms == ("item", "piece of furniture")
    assert table.columns["price"].synonyms == ("cheap", "affordable", "dear")
    assert catalog.value_synonyms["bookshelf"] == (("products", "category", ("shelf",)),)


def test_schema_file_sets_roles_keys_orders_and_ignored_tables(read_toml):
    tables = (make_table("diary", "what day owner other"), make_table("users", "id size"), make_table("secrets", "id"))
    inferred = (ForeignKey("diary", ("other",), "users", ("id",)), ForeignKey("users", ("id",), "secrets", ("id",)))
    catalog = build_catalog(
        Schema(tables, inferred),
        read_toml("""
        secrets.ignore = true
        users.columns.size.order = ["S", ["M", "medium"], "L"]
        [Diary]
        role = "events"
        columns = { what.role = "event", day.role = "date", owner.references = "Users.ID", other.references = "" }
        """),
    )
    assert list(catalog.tables) == ["diary", "users"]
    assert catalog.roles["events"].role_columns["date"].name == "day"
    assert catalog.foreign_keys == (ForeignKey("diary", ("owner",), "users", ("id",)),)
    assert catalog.tables["users"].columns["size"].ranks == (("S",), ("M", "medium"), ("L",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[a", "not valid TOML"), (b"\xff", "not valid TOML"), ("users.noun = []", "unknown field `noun`"),
     ("users.nouns = 'x'", "table users"), ("user.nouns = []", "table user,"),
     ("users.columns.x.words = []", "users.x"),
     ("users.columns.id.references = 'a.b'", '"a.b"'), ("users.role = 'events'", 'role = "event"'),
     ("users.columns.id.role = 'dat'", '"dat"'), ("#" * 2_000_001, "larger than")],
    ids=lambda value: str(value)[:30],
)  # fmt: skip
def test_invalid_schema_file_is_refused_with_its_cause(read_toml, text, cause):
    schema = Schema((make_table("users", "id"),))
    with pytest.raises(RowtalkError, match=cause):
        check_schema_file(schema_file := read_toml(text), schema)
        build_catalog(schema, schema_file)
