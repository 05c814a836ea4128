"""The built wheel."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from chat_support import create_clean_environment

ROOT = Path(__file__).parent.parent
PACKAGES = ("kb_store", "runtime", "export", "cli_chat")

CHAT_AND_LIST_MODULES = """
import json, sys
from rowtalk.cli_chat.main import main
try:
    main(["chat"])
finally:
    print(json.dumps({name: getattr(module, "__file__", None) for name, module in sys.modules.items()}))
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, since a build leaves files beside its source, and reuses stale ones."""
    copy = tmp_path_factory.mktemp("source")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, copy / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source):
    build = [sys.executable, "-P", "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
    (path,) = (source / "dist").glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        yield archive


def test_the_wheel_holds_every_source_and_data_file(source, wheel):
    files = [path for package in PACKAGES for path in (source / package).rglob("*") if path.is_file()]
    archived = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert archived == {f"rowtalk/{path.relative_to(source).as_posix()}" for path in files}


def test_the_wheel_chats_without_heavy_imports(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    env = create_clean_environment(tmp_path) | {"PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-c", CHAT_AND_LIST_MODULES]
    output = subprocess.check_output(
        command, input="what is the address of Voltara?\n", env=env, cwd=tmp_path, text=True
    )
    reply, listing = output.splitlines()
    modules = json.loads(listing)
    assert "18 Millrace Road" in reply
    assert all(file.startswith(str(tmp_path)) for name, file in modules.items() if name.startswith("rowtalk."))
    assert not modules.keys() & {"torch", "onnx", "rowtalk.export", "prompt_toolkit", "sacrebleu", "openpyxl"}
