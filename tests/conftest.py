import os
import sys

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it once, at its first import


@pytest.fixture(autouse=True, scope="session")
def isolate_user_directories(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(autouse=True)
def restore_subnormal_floats():
    """Training makes the CPU flush subnormal floats to zero, which hypothesis's float strategies refuse."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)
