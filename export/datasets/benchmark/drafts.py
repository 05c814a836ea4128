"""The trigram table from which `edge` drafts symbols in speculative decoding."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from rowtalk.export.datasets.benchmark.examples import DialogExample
from rowtalk.runtime.benchmark.vocabulary import RESERVED_SYMBOLS, START

_MIN_COUNT = 2


def collect_draft_trigrams(examples: Iterable[DialogExample]) -> tuple[tuple[int, int, int], ...]:
    """Return each pair of target symbols with its most common successor, if that is a word."""
    successors: defaultdict[tuple[int, int], Counter[int]] = defaultdict(Counter)
    for sequence in (sequence for example in examples for turn in example.turns for sequence in turn.sequences):
        symbols = [RESERVED_SYMBOLS.index(START)] * 2 + [target.symbol for target in sequence.targets]
        for first, second, third in zip(symbols, symbols[1:], symbols[2:], strict=False):
            successors[first, second][third] += 1
    return tuple(
        (*context, symbol)
        for context, counts in successors.items()
        for symbol, count in counts.most_common(1)
        if count >= _MIN_COUNT and symbol >= len(RESERVED_SYMBOLS)
    )
