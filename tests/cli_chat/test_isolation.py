"""The chat needs no network, home directory or second core, and writes only what the docs name."""

import json
import os
import re
import shutil
import subprocess

import pytest
from chat_support import ADDRESS, ASK_ADDRESS, ROWTALK, create_car_kb, create_clean_environment


@pytest.fixture
def kb(tmp_path):
    return create_car_kb(tmp_path)


def run_process(command, env, cwd=None, utterance=ASK_ADDRESS):
    return subprocess.run(command, input=utterance + "\n", env=env, cwd=cwd, capture_output=True, text=True, check=True)


def test_telemetry_is_off(kb, tmp_path):
    """Outside CI, onnxruntime would keep a device id under the home directory."""
    home = tmp_path / "home"
    home.mkdir()
    assert ADDRESS in run_process([ROWTALK, "chat", "--kb", kb], create_clean_environment(home)).stdout
    assert list(home.iterdir()) == []


@pytest.mark.skipif(not shutil.which("taskset"), reason="needs taskset")
def test_one_core_prints_no_warning(kb, tmp_path):
    core = str(min(os.sched_getaffinity(0)))
    result = run_process(["taskset", "-c", core, ROWTALK, "chat", "--kb", kb], create_clean_environment(tmp_path))
    assert ADDRESS in result.stdout and result.stderr == ""


def test_without_a_usable_home(kb, tmp_path):
    env = create_clean_environment(home=kb) | {"TMPDIR": str(tmp_path)}  # not even root can write under a file
    result = run_process([ROWTALK, "chat", "--kb", kb], env, cwd=tmp_path)
    assert ADDRESS in result.stdout and result.stderr == ""
    result = run_process([ROWTALK, "chat"], env, cwd=tmp_path, utterance="what is the address of Voltara?")
    assert "18 Millrace Road" in result.stdout and "cannot be stored" in result.stderr
    assert list(tmp_path.iterdir()) == [kb]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("name", ["chat", "replay"])
def test_no_network_socket_and_no_undocumented_write(kb, tmp_path, name):
    dialogs, log = tmp_path / "dialogs.jsonl", tmp_path / "strace.log"
    dialogs.write_text(json.dumps({"turns": [{"user": ASK_ADDRESS, "expect": [ADDRESS]}]}))
    arguments = ["chat"] if name == "chat" else ["replay", dialogs]
    strace = ["strace", "-f", "-o", log, "-e", "trace=%network,%file"]
    run_process([*strace, ROWTALK, *arguments, "--kb", kb], create_clean_environment(tmp_path))
    calls = log.read_text()
    assert str(kb) in calls and "AF_INET" not in calls
    written = re.findall(r'"([^"]+)", O_(?:WRONLY|RDWR)', calls) + re.findall(r'mkdir[^"\n]*"([^"]+)"', calls)
    assert {path for path in written if not path.startswith("/dev/shm/sem.")} <= {str(kb), os.devnull}
