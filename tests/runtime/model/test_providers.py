"""Provider options, and device arrays with the CPU as the device."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from query_model_support import SCRIPT
from response_support import NOW

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime import Assistant, RowtalkError
from rowtalk.runtime.dialogs import read_dialogs
from rowtalk.runtime.model import graphs
from rowtalk.runtime.model.device_arrays import Device, DeviceArray
from rowtalk.runtime.model.graphs import CPU, CUDA, TENSORRT, choose_provider
from rowtalk.runtime.replay.runner import run_dialogs

FIXTURE = Path(__file__).parents[2] / "fixtures" / "benchmark-format-2"


@pytest.fixture
def gpu_build_calls(monkeypatch):
    """Imitates a GPU build whose GPU providers fail to start. Returns its preload calls and sessions' providers."""
    calls, create_session = [], onnxruntime.InferenceSession

    def create_cpu_session(content, options, providers, **keywords):
        calls.append(providers)
        return create_session(content, options, [CPU], **keywords)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [TENSORRT, CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: (calls.append("preload"), print("a warning")))
    monkeypatch.setattr(onnxruntime, "InferenceSession", create_cpu_session)
    graphs._preload_cuda_libraries.cache_clear()
    yield calls
    graphs._preload_cuda_libraries.cache_clear()


@pytest.mark.parametrize(("requested", "expected"), [(None, CPU), ("CUDA", CUDA), ("cuda:1", f"{CUDA}:1")])
def test_a_provider_is_chosen_by_its_short_name(gpu_build_calls, requested, expected):
    assert choose_provider(requested) == choose_provider(expected) == expected


@pytest.mark.parametrize(
    ("requested", "message"),
    [("tpu", "no provider 'tpu'"), ("cpu:1", "takes no device id"), ("cuda:", "integer"), ("cuda:-1", "integer")],
)
def test_an_invalid_provider_is_refused(gpu_build_calls, requested, message):
    with pytest.raises(RowtalkError, match=message):
        choose_provider(requested)


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ("cuda", [(CUDA, {"device_id": 0, "use_tf32": 0})]),
        ("tensorrt:1", [(TENSORRT, {"device_id": 1}), (CUDA, {"device_id": 1, "use_tf32": 0})]),
    ],
)
def test_a_gpu_session_preloads_disables_tf32_and_never_falls_back(gpu_build_calls, capsys, provider, expected):
    with pytest.raises(RowtalkError, match="did not start"):
        Assistant.open(model=FIXTURE / "bundle", provider=provider)
    assert gpu_build_calls == ["preload", expected]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64, np.uint8])
def test_a_device_array_gathers_rows(dtype):
    expected = np.arange(24, dtype=dtype).reshape(4, 2, 3)
    device = Device("cpu", 0, lambda content: onnxruntime.InferenceSession(content, providers=[CPU]))
    gathered = DeviceArray(onnxruntime.OrtValue.ortvalue_from_numpy(expected), device)[[3, 0, 3]]
    assert isinstance(gathered, DeviceArray) and gathered.shape == (3, 2, 3)
    np.testing.assert_array_equal([gathered[row] for row in range(3)], expected[[3, 0, 3]])


@pytest.mark.parametrize("beam", [1, 3])
def test_device_arrays_give_the_same_replies_with_one_copy_to_the_host_per_turn(monkeypatch, beam):
    dialogs, copies, gather_rows = list(read_dialogs(FIXTURE / "dialogs.jsonl")), [], Device.gather_rows

    def run_all_dialogs():
        with Assistant.open(model=FIXTURE / "bundle", beam=beam) as assistant:
            return run_dialogs(assistant, dialogs, gold_history=False, explain=True)

    def record_gather(device, array, rows, *, to_host):
        copies.append(to_host)
        return gather_rows(device, array, rows, to_host=to_host)

    expected = run_all_dialogs()
    monkeypatch.setitem(graphs.DEVICE_TYPES, CPU, "cpu")
    monkeypatch.setattr(Device, "gather_rows", record_gather)
    assert run_all_dialogs() == expected
    assert sum(copies) == sum(len(dialog.turns) for dialog in dialogs) < len(copies)


def test_the_built_in_model_gives_the_same_replies_on_device_arrays(monkeypatch):
    """The turns finish at different steps, so the decoder drops batch rows on the device."""
    texts = ["hello", "thanks", "which gas station within 3 miles is nearest, and what is its address?"]

    def run_batch():
        with Assistant.open(KnowledgeBase.from_script(SCRIPT), now=NOW) as assistant:
            return assistant.reply_all([assistant.session() for _ in texts], texts, explain=True)

    expected = run_batch()
    monkeypatch.setitem(graphs.DEVICE_TYPES, CPU, "cpu")
    assert run_batch() == expected
