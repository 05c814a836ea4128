"""`rowtalk bench`."""

import json
from dataclasses import replace

from chat_support import ADD_EVENT, create_car_kb, execute_sql, run_cli

from rowtalk.cli_chat.measurement import providers, startup


def test_bench_reports_every_stage_and_does_not_write_the_kb(tmp_path, monkeypatch):
    monkeypatch.setattr(startup, "_REPETITIONS", 1)
    kb, dialogs = create_car_kb(tmp_path), tmp_path / "dialogs.jsonl"
    dialogs.write_text(json.dumps({"turns": [{"user": ADD_EVENT}]}))
    figures = json.loads(run_cli("bench", dialogs, "--kb", kb, "--turns", 10, "--json").stdout)
    assert figures.pop("provider") == "CPUExecutionProvider"
    assert {"turn_p99_ms", "mean_decoder_step_ms", "mean_sql_ms", "chat_memory_mb"} <= figures.keys()
    assert min(figures.values()) > 0 and len(execute_sql(kb, "SELECT * FROM events")) == 1


def test_compare_fails_only_on_the_reply_that_differs(tmp_path, monkeypatch):
    measure_provider = providers.measure_provider

    def corrupt_first_reply(settings, *arguments):
        measured = measure_provider(settings, *arguments)
        first, *others = measured.batched_replies
        return (
            replace(measured, batched_replies=[first | {"text": "other"}, *others]) if settings.provider else measured
        )

    monkeypatch.setattr(providers, "measure_provider", corrupt_first_reply)
    monkeypatch.setattr(providers, "REPLAY_TURNS_PER_TIMED_TURN", 1)
    result = run_cli(
        "bench", "--kb", create_car_kb(tmp_path), "--provider", "cpu", "--compare", "--turns", 10, "--json"
    )
    figures = json.loads(result.stdout)
    assert result.exit_code == 1 and [difference["actual"] for difference in figures["differences"]] == ["other"]
    assert figures["replies"] > 1 and figures["cpu"]["replay_turns_per_second"] > 0


def test_bench_needs_a_question(tmp_path):
    (tmp_path / "empty.jsonl").touch()
    result = run_cli("bench", tmp_path / "empty.jsonl")
    assert result.exit_code == 1 and "nothing to ask" in result.stderr
