"""A replay as JUnit XML. It has a failure or an error if and only if the exit status is 1."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from rowtalk.cli_chat.reports.console import describe_failure
from rowtalk.cli_chat.reports.output_files import SpooledOutput
from rowtalk.runtime.replay.gate import Gate
from rowtalk.runtime.replay.results import LineError, LineResult
from rowtalk.runtime.replay.summary import Summary

# XML 1.0 cannot represent these, even as character references.
_INVALID_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# A placeholder for failed checks that `--min passed` may tolerate. The totals decide its final tag.
_PENDING_TAG = "pending"


class JunitWriter:
    def __init__(self, output: SpooledOutput, gate: Gate) -> None:
        self._output, self._gate = output, gate
        self._tag_counts: Counter[str] = Counter()

    def add_result(self, result: LineResult) -> None:
        case = Element("testcase", classname=result.file, file=result.file, line=str(result.line))
        if isinstance(result, LineError):
            case.set("name", f"line {result.line}")
            SubElement(case, "error", message=result.message)
        else:
            case.set("name", result.id)
            if failed := [turn for turn in result.turns if turn.checks.failures]:
                message = "; ".join(f"turn {turn.number}: {', '.join(turn.checks.failures)}" for turn in failed)
                details = ("\n".join([f"turn {turn.number}", *describe_failure(turn)]) for turn in failed)
                tag = "failure" if any(turn.is_regression for turn in failed) else _PENDING_TAG
                SubElement(case, tag, message=message).text = "\n\n".join(details)
            elif not any(turn.checks.grade for turn in result.turns):
                SubElement(case, "skipped", message="no turn has a check")
        self._write_case(case)

    def write_summary(self, summary: Summary) -> None:
        conditions = self._gate.check_conditions(summary)
        for condition in conditions:
            case = Element("testcase", classname="thresholds", name=condition.name)
            if condition.failure:
                SubElement(case, "failure", message=condition.failure)
            self._write_case(case)
        is_tolerated = self._gate.tolerates_failed_checks and not any(condition.failure for condition in conditions)
        self._commit(pending_tag="skipped" if is_tolerated else "failure")

    def write_error(self, message: str) -> None:
        case = Element("testcase", classname="replay", name="the replay runs")
        SubElement(case, "error", message=message)
        self._write_case(case)
        self._commit(pending_tag="failure")

    def _write_case(self, case: Element) -> None:
        self._tag_counts.update(element.tag for element in case.iter())
        self._output.write(_INVALID_CHARACTERS.sub("\ufffd", tostring(case, encoding="unicode")) + "\n")

    def _commit(self, pending_tag: str) -> None:
        counts = self._tag_counts + Counter({pending_tag: self._tag_counts[_PENDING_TAG]})
        totals = f'tests="{counts["testcase"]}" failures="{counts["failure"]}" errors="{counts["error"]}"'
        self._output.commit(
            header=f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites {totals}>\n'
            f'<testsuite name="rowtalk replay" {totals} skipped="{counts["skipped"]}">\n',
            footer="</testsuite>\n</testsuites>\n",
            transform_line=lambda line: re.sub(f"(</?){_PENDING_TAG}", rf"\1{pending_tag}", line),
        )


@contextmanager
def record_error(path: Path | None) -> Iterator[None]:
    """Write an error that aborts the run to the JUnit file at `path`, which might otherwise show an earlier pass."""
    try:
        yield
    except Exception as error:
        if path:
            with closing(SpooledOutput(path)) as output:
                JunitWriter(output, Gate()).write_error(str(error))
        raise
