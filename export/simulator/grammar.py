"""Parses the phrase bank's grammar and samples templates from it. docs/simulator.md describes the syntax."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from rowtalk.export.simulator.role_values import BANK_DIRECTORY

type Rules = dict[str, list[str]]

_TOKEN = re.compile(r"<\w+>|[()|]|(?:[^()|<]|<(?!\w+>))+")
_WEIGHT = re.compile(r"(\d+)\* ")


class _Choice(NamedTuple):
    alternatives: list[list[str | _Choice]]
    cumulative_weights: list[int]


class Grammar:
    """A weighted context-free grammar. An alternative that refers to an empty or undefined rule is dropped."""

    def __init__(self, rules: Mapping[str, Sequence[str]]) -> None:
        self._rules = rules
        self._choices: dict[str, _Choice | None] = {}

    def has_rule(self, name: str) -> bool:
        return self._compile_rule(name) is not None

    def sample_template(self, name: str, rng: random.Random) -> str:
        """Return one expansion of rule `name`, with its placeholders and marks."""
        choice = self._compile_rule(name)
        if choice is None:
            raise KeyError(f"the grammar has no rule {name!r}")
        parts: list[str] = []
        _expand_choice(choice, rng, parts)
        return "".join(parts)

    def _compile_rule(self, name: str) -> _Choice | None:
        if name not in self._choices:
            self._choices[name] = None  # drops recursive alternatives
            alternatives: list[list[str | _Choice]] = []
            weights = []
            for line in self._rules.get(name, ()):
                weight = _WEIGHT.match(line)
                if group := self._parse_group(iter(_TOKEN.findall(line[weight.end() if weight else 0 :]))):
                    alternatives.append([group] if len(group.alternatives) > 1 else group.alternatives[0])
                    weights.append(int(weight[1]) if weight else 1)
            self._choices[name] = _Choice(alternatives, list(accumulate(weights))) if alternatives else None
        return self._choices[name]

    def _parse_group(self, tokens: Iterator[str]) -> _Choice | None:
        alternatives: list[list[str | _Choice | None]] = [[]]
        for token in tokens:
            if token == ")":
                break
            if token == "|":
                alternatives.append([])
            elif token == "(":
                alternatives[-1].append(self._parse_group(tokens))
            else:
                alternatives[-1].append(self._compile_rule(token[1:-1]) if re.fullmatch(r"<\w+>", token) else token)
        defined = [[part for part in parts if part] for parts in alternatives if None not in parts]
        return _Choice(defined, list(range(1, len(defined) + 1))) if defined else None


def _expand_choice(choice: _Choice, rng: random.Random, parts: list[str]) -> None:
    for part in rng.choices(choice.alternatives, cum_weights=choice.cumulative_weights)[0]:
        if isinstance(part, str):
            parts.append(part)
        else:
            _expand_choice(part, rng, parts)


@cache
def read_rules(stem: str) -> Rules:
    """Return the lines of a bank file by heading. Blocks with the same heading are concatenated."""
    rules: Rules = {}
    lines: list[str] = []
    for line in (BANK_DIRECTORY / f"{stem}.txt").read_text("utf-8").splitlines():
        if line.startswith("=="):
            lines = rules.setdefault(line[2:].strip(), [])
        elif line.strip() and not line.startswith("#"):
            lines.append(line.strip())
    return rules


@cache
def get_grammar(stem: str) -> Grammar:
    """Return the grammar of a bank file, which may also use the rules of common.txt."""
    return Grammar(read_rules("common") | read_rules(stem))
