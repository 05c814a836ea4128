import pytest

from rowtalk.kb_store.knowledge_base import KnowledgeBase


def describe_keys(kb):
    return [
        f"{key.table}.{','.join(key.columns)} -> "
        f"{key.target_table}.{','.join(key.target_columns)}{'?' * (not key.is_declared)}"
        for key in kb.schema.foreign_keys
    ]


def test_declared_keys_are_resolved_and_invalid_ones_dropped():
    script = """CREATE TABLE Parent (A, B, PRIMARY KEY (B, A));
    CREATE TABLE child (x, y, z REFERENCES missing (id), w REFERENCES parent (nope), v REFERENCES PARENT (a),
        FOREIGN KEY (X, Y) REFERENCES parent)"""
    with KnowledgeBase.from_script(script) as kb:
        assert describe_keys(kb) == ["child.v -> Parent.A", "child.x,y -> Parent.B,A"]


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("customer_id", [1, 1, 3], ["orders.customer_id -> customers.id?"]),
        ("CustomerID", ["1", "1", "3"], ["orders.CustomerID -> customers.id?"]),
        ("billing_customer_id", [2, 2, 3], ["orders.billing_customer_id -> customers.id?"]),
        ("customer", ["Ada", "Ada", "Cy"], ["orders.customer -> customers.name?"]),
        ("parent_id", [None, 1, 1], ["orders.parent_id -> orders.id?"]),
        ("customer_id", [7, 8, 8], []),
        ("quantity", [1, 1, 3], []),
        ("customers", [1, 1, 3], []),
        ("customer_count", [1, 1, 3], []),
        ("name", ["Ada", "Ada", "Cy"], []),
    ],
)
def test_inference_needs_a_related_name_and_shared_values(column, cells, expected):
    customers = [{"id": index, "name": name} for index, name in enumerate(["Ada", "Bo", "Cy"], 1)]
    orders = [{"id": index, column: cell} for index, cell in enumerate(cells, 1)]
    with KnowledgeBase.from_rows({"customers": customers, "orders": orders}) as kb:
        assert describe_keys(kb) == expected


def test_two_letter_singular():
    with KnowledgeBase.from_rows({"ADS": [{"ID": 1}], "CLICKS": [{"AD_ID": 1}, {"AD_ID": 1}]}) as kb:
        assert describe_keys(kb) == ["CLICKS.AD_ID -> ADS.ID?"]


def test_overlap_is_measured_beyond_the_sample():
    customers = [{"id": number} for number in range(1500)]
    orders = [{"id": number, "customer_id": 1490 - number // 2} for number in range(20)]
    with KnowledgeBase.from_rows({"customers": customers, "orders": orders}) as kb:
        assert describe_keys(kb) == ["orders.customer_id -> customers.id?"]
