"""The built-in model on the development conversations."""

from collections import defaultdict
from contextlib import closing
from datetime import datetime
from pathlib import Path
from statistics import fmean, median

from chat_support import run_cli

from rowtalk.runtime import Assistant
from rowtalk.runtime.dialogs import read_dialogs
from rowtalk.runtime.evaluation.checks import grade_turn

DIRECTORY = Path(__file__).parents[1] / "conversations" / "dev"


def test_the_built_in_model_keeps_its_documented_accuracy(tmp_path):
    for table in DIRECTORY.glob("*.csv"):
        assert run_cli("kb", "import", tmp_path / "kb.db", table).exit_code == 0
    results, word_counts = defaultdict(list), []
    with Assistant.open(tmp_path / "kb.db", now=datetime(2027, 3, 1, 7)) as assistant:
        for dialog in read_dialogs(DIRECTORY / "conversations.jsonl"):
            with closing(assistant.scratch_session(defaults=dialog.defaults)) as session:
                for turn in dialog.turns:
                    reply = session.reply(turn.user)
                    word_counts.append(len(reply.text.split()))
                    results[dialog.kind] += [grade_turn(turn, reply)] * turn.checked
    all_results = [result for kind in results.values() for result in kind]
    assert fmean(result.grade == "right" for result in all_results) >= 0.915
    assert min(fmean(result.grade == "right" for result in kind) for kind in results.values()) >= 0.75
    assert fmean(result.grade == "wrong" for result in all_results) <= 0.045
    assert not any(result.is_wrong_write for result in all_results)
    assert median(word_counts) <= 15
