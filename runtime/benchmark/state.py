"""The dialog state of a benchmark model, and its transitions. Every part has a window, so it does not grow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rowtalk.runtime.adapter import Rows
from rowtalk.runtime.benchmark.linking import EMPTY_UTTERANCE, Token, link_tokens
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest, Table
from rowtalk.runtime.benchmark.searches import ProvidedSearch, convert_rows, create_search, get_table
from rowtalk.runtime.model.ports import Floats
from rowtalk.runtime.reply import Row

MAX_AGE = 8  # in turns; an older token has this age too


@dataclass(frozen=True, slots=True)
class BenchmarkState:
    turn_count: int = 0
    history: tuple[Token, ...] = ()  # one for each slot of the two dialog memories
    ages: tuple[int, ...] = ()  # of `history`; 1 for the latest turn
    last_reply: tuple[Token, ...] = ()  # not yet encoded
    searches: tuple[ProvidedSearch, ...] = ()
    history_memory: Floats | None = None  # [history, width], DDMN's dialog history memory
    state_memory: Floats | None = None  # [history, width], DDMN's dialog state memory


@dataclass(frozen=True, slots=True)
class TurnInput:
    """What the network reads in one turn."""

    number: int
    utterance: tuple[Token, ...]
    new_tokens: tuple[Token, ...]  # the last reply, then `utterance`; only these are encoded
    history: tuple[Token, ...]  # the window, which ends with `new_tokens`
    ages: tuple[int, ...]
    searches: tuple[ProvidedSearch, ...]

    @property
    def retained_count(self) -> int:
        """The number of slots that carry over from the previous turn's window."""
        return len(self.history) - len(self.new_tokens)


def start_turn(manifest: BenchmarkManifest, state: BenchmarkState, text: str) -> TurnInput:
    utterance = link_tokens(text, state.searches, manifest.lexicon, is_user=True) or (EMPTY_UTTERANCE,)
    new_tokens = state.last_reply + utterance
    start = max(0, len(state.history) - max(0, manifest.history_window - len(new_tokens)))
    ages = (*(min(age + 1, MAX_AGE) for age in state.ages[start:]), *[1] * len(new_tokens))
    history = state.history[start:] + new_tokens
    return TurnInput(state.turn_count + 1, utterance, new_tokens, history, ages, state.searches)


def finish_turn(
    manifest: BenchmarkManifest,
    turn: TurnInput,
    reply: str,
    history_memory: Floats | None = None,
    state_memory: Floats | None = None,
) -> BenchmarkState:
    last_reply = link_tokens(reply, turn.searches, manifest.lexicon, is_user=False)
    return BenchmarkState(turn.number, turn.history, turn.ages, last_reply, turn.searches, history_memory, state_memory)


def add_search(
    manifest: BenchmarkManifest, state: BenchmarkState, table: Table, query: Mapping[str, str], rows: Sequence[Row]
) -> BenchmarkState:
    search = create_search(table, query, rows, state.turn_count + 1)
    return replace(state, searches=(*state.searches, search)[-manifest.search_window :])


def add_result(
    manifest: BenchmarkManifest, state: BenchmarkState, table_name: str, query: Mapping[str, str], rows: Rows
) -> BenchmarkState:
    table = get_table(manifest.schema, table_name)
    return add_search(manifest, state, table, query, convert_rows(table, rows))


def create_initial_state(manifest: BenchmarkManifest, results: Mapping[str, Rows]) -> BenchmarkState:
    state = BenchmarkState()
    for table_name, rows in results.items():
        state = add_result(manifest, state, table_name, {}, rows)
    return state
