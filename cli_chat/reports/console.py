"""A replay's console output: failed turns, changes since the baseline, and a table of scores."""

import sys
from collections import Counter, defaultdict

import click
from tqdm import tqdm

from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.runtime.replay.results import LineError, LineResult, TurnResult
from rowtalk.runtime.replay.summary import SCORE_TITLES, Summary, Totals, format_count

MAX_GROUPS = 20
MAX_TEXT_LENGTH = 300
SECTION_HEADINGS = {
    "declined": "Declined",
    "wrong": "Wrong",
    "wrong_write": "Wrong writes",
    "better": "Better",
    "changed": "Changed, neither better nor worse",
    "worse": "Worse",
    "regressed": "Regressed: passed in the baseline, fails now",
}


class ConsoleWriter:
    """Prints the first `max_entries` turns of each section. `baseline_turn_count` is None without a baseline."""

    def __init__(self, max_entries: int, baseline_turn_count: int | None) -> None:
        self._max_entries, self._baseline_turn_count = max_entries, baseline_turn_count
        self._entries: dict[str, list[list[str]]] = defaultdict(list)
        self._entry_counts: Counter[str] = Counter()

    def add_result(self, result: LineResult) -> None:
        if isinstance(result, LineError):
            tqdm.write(sanitize_text(result.message), file=sys.stderr)  # above the progress bar
            return
        for turn in result.turns:
            location = f"{result.file}:{result.line}  {result.id}, turn {turn.number}"
            if turn.checks.failures:
                section = "wrong_write" if turn.checks.is_wrong_write else str(turn.checks.grade)
                self._add_entry(section, [location, *describe_failure(turn)])
            if turn.change and turn.change.previous_text is not None:
                texts = [f"before: {turn.change.previous_text}", f"now:    {turn.reply['text']}"]
                self._add_entry(turn.change.kind, [location, f"user:   {turn.user}", *texts])

    def write_summary(self, summary: Summary) -> None:
        for section in SECTION_HEADINGS:
            self._print_section(section)
        totals = summary.get_totals()
        if totals.turn_count:
            click.echo("\n".join(format_score_table(summary)) + "\n")
        size = f"{format_count(summary.dialog_count, 'dialog')}, {format_count(totals.turn_count, 'turn')}"
        click.echo(f"{size}; {_describe_grades(totals)}.")
        if self._baseline_turn_count is not None:
            changes = summary.change_counts
            removed_count = max(0, self._baseline_turn_count - (totals.turn_count - changes["new"]))
            click.echo(
                f"Since the baseline: {changes['regressed']:,} regressed, {changes['better']:,} better, "
                f"{changes['worse']:,} worse, {changes['changed']:,} otherwise changed, {changes['new']:,} new, "
                f"{removed_count:,} removed."
            )

    def _add_entry(self, section: str, lines: list[str]) -> None:
        self._entry_counts[section] += 1
        if len(self._entries[section]) < self._max_entries:
            self._entries[section].append(lines)

    def _print_section(self, section: str) -> None:
        entries, count = self._entries[section], self._entry_counts[section]
        if not entries:
            return
        click.echo(f"{SECTION_HEADINGS[section]} ({count:,})")
        for location, *lines in entries:
            click.echo("\n".join([f"  {sanitize_text(location)}", *(f"    {_truncate_text(line)}" for line in lines)]))
        if count > len(entries):
            click.echo(f"  and {count - len(entries):,} more: raise --show, or write a --report")
        click.echo()


def describe_failure(turn: TurnResult) -> list[str]:
    return [
        f"user:   {turn.user}",
        *(f"query:  {command}" for command in turn.commands),
        f"reply:  {turn.reply['text']}",
        *(f"failed: {failure}" for failure in turn.checks.failures),
    ]


def format_score_table(summary: Summary) -> list[str]:
    """Only the scores that were measured get a column."""
    overall = summary.get_totals()
    names = [name for name in SCORE_TITLES if overall.get_score(name) is not None]
    rows = [["", "Turns", *(SCORE_TITLES[name] for name in names)]]
    for label, totals in [("all", overall), *_get_groups(summary, "domain"), *_get_groups(summary, "kind")]:
        scores = (_format_score(totals.get_score(name)) for name in names)
        rows.append([_truncate_text(label, 40), f"{totals.turn_count:,}", *scores])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]) for row in rows]


def _describe_grades(totals: Totals) -> str:
    if not totals.checked_count:
        return "none has a check"
    counts = totals.grade_counts
    return (
        f"{counts['right']:,} of {totals.checked_count:,} checked turns passed, {counts['declined']:,} declined, "
        f"{counts['wrong']:,} wrong ({format_count(totals.wrong_write_count, 'wrong write')})"
    )


def _format_score(score: float | None) -> str:
    return "-" if score is None else f"{score:,}" if isinstance(score, int) else f"{score:.1f}"


def _get_groups(summary: Summary, attribute: str) -> list[tuple[str, Totals]]:
    """Beyond `MAX_GROUPS`, the groups with the fewest failures are merged into one."""
    groups = [(f"{attribute} {name}", totals) for name, totals in summary.group_totals(attribute).items()]
    if len(groups) <= MAX_GROUPS:
        return groups
    groups.sort(key=lambda group: -group[1].failed_count)
    kept, merged = groups[: MAX_GROUPS - 1], Totals()
    for _, totals in groups[len(kept) :]:
        merged.add(totals)
    return [*kept, (f"{len(groups) - len(kept)} other {attribute}s", merged)]


def _truncate_text(text: str, max_length: int = MAX_TEXT_LENGTH) -> str:
    return sanitize_text(text if len(text) <= max_length else text[: max_length - 3] + "...")
