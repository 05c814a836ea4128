"""Measures the time of a turn, and of its stages."""

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import cycle, islice
from types import CodeType

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.assistant import Assistant
from rowtalk.runtime.dialogs import Dialog
from rowtalk.runtime.replay.runner import open_dialog_session
from rowtalk.runtime.reply import Reply

_KB_STAGES = {KnowledgeBase.match_values.__code__: "linking", KnowledgeBase.execute.__code__: "sql"}


def run_timed_turns(assistant: Assistant, dialogs: Iterable[Dialog]) -> Iterator[tuple[Reply, float]]:
    """Yield each reply and its time in milliseconds. Each dialog runs in a scratch session."""
    for dialog in dialogs:
        with closing(open_dialog_session(assistant, dialog)) as session:
            for turn in dialog.turns:
                for search in turn.results:
                    session.provide_result(search.table, search.query, search.rows)
                start = time.perf_counter()
                reply = session.reply(turn.user, position=turn.position)
                yield reply, 1000 * (time.perf_counter() - start)


def measure_turn_times(assistant: Assistant, dialogs: Sequence[Dialog], turn_count: int) -> list[float]:
    """Return the milliseconds of each of `turn_count` turns, cycling through `dialogs`."""
    return [milliseconds for _, milliseconds in islice(run_timed_turns(assistant, cycle(dialogs)), turn_count)]


def measure_stage_times(assistant: Assistant, dialogs: Sequence[Dialog], turn_count: int) -> dict[str, float]:
    """Return each stage's mean milliseconds a turn. "python" is the time outside the graphs and the KB."""
    with _monitor_stages(assistant) as seconds:
        mean_total = statistics.fmean(measure_turn_times(assistant, dialogs, turn_count))
    stages = {name: 1000 * seconds[name] / turn_count for name in ("linking", *assistant.model.graphs._fields, "sql")}
    return stages | {"python": mean_total - sum(stages.values())}


def get_percentile(values: Sequence[float], fraction: float) -> float:
    return sorted(values)[min(len(values) - 1, int(fraction * len(values)))]


@contextmanager
def _monitor_stages(assistant: Assistant) -> Iterator[defaultdict[str, float]]:
    """Accumulate the seconds in each stage. `sys.monitoring` instruments only their functions, so it adds little."""
    graphs = assistant.model.graphs._asdict()
    graph_names = {id(graph): name for name, graph in graphs.items()}
    codes = {*_KB_STAGES, *(type(graph).__call__.__code__ for graph in graphs.values())}
    seconds: defaultdict[str, float] = defaultdict(float)
    start_times: dict[CodeType, float] = {}

    def record_start(code: CodeType, offset: int) -> None:
        start_times[code] = time.perf_counter()

    def record_return(code: CodeType, offset: int, result: object) -> None:
        elapsed = time.perf_counter() - start_times[code]
        seconds[_KB_STAGES.get(code) or graph_names[id(sys._getframe(1).f_locals["self"])]] += elapsed

    monitoring, tool = sys.monitoring, sys.monitoring.PROFILER_ID
    monitoring.use_tool_id(tool, "rowtalk bench")
    try:
        monitoring.register_callback(tool, monitoring.events.PY_START, record_start)
        monitoring.register_callback(tool, monitoring.events.PY_RETURN, record_return)
        for code in codes:
            monitoring.set_local_events(tool, code, monitoring.events.PY_START | monitoring.events.PY_RETURN)
        yield seconds
    finally:
        monitoring.free_tool_id(tool)
