import pytest
from kb_support import LARGE_TABLE_SQL, run_script


@pytest.fixture(autouse=True)
def cache_directory(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *arguments, **options: directory)
    return directory / "indexes"


@pytest.fixture
def large_path(tmp_path):
    run_script(tmp_path / "large.db", LARGE_TABLE_SQL)
    return tmp_path / "large.db"
