import pytest
from query_support import ROLE_SCRIPT, SHOP_SCRIPT, create_context

from rowtalk.kb_store.knowledge_base import KnowledgeBase


@pytest.fixture
def shop():
    with KnowledgeBase.from_script(SHOP_SCRIPT) as kb:
        yield create_context(kb)


@pytest.fixture
def roles():
    with KnowledgeBase.from_script(ROLE_SCRIPT) as kb:
        yield create_context(kb, position=(45.0, 5.0), defaults={"weather.location": "Lyon"})


@pytest.fixture(scope="session")
def all_tables():
    with KnowledgeBase.from_script(SHOP_SCRIPT + ROLE_SCRIPT) as kb:
        yield create_context(kb, position=(45.0, 5.0), defaults={"weather.location": "Lyon"})
