"""The HTML report, in headless Chromium."""

import html
import json
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from rowtalk.cli_chat.reports.html_report import ReportWriter
from rowtalk.cli_chat.reports.output_files import SpooledOutput
from rowtalk.runtime.evaluation.checks import CheckResult
from rowtalk.runtime.replay.gate import Gate
from rowtalk.runtime.replay.results import DialogResult, LineError, TurnResult
from rowtalk.runtime.replay.runner import ReplaySettings
from rowtalk.runtime.replay.summary import Summary
from rowtalk.runtime.reply import Attention, Copy, QueryAttention, Reply, ResultTable, Row, RowAttention, Source

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = "</script><!--<b id=injected>$script &amp;</b>"

# Drives the unmodified report in an iframe, and writes its observations into the body of the outer page.
DRIVER = """<iframe src="report.html" width="1200" height="800"></iframe><script>
onload = () => {
  const page = frames[0].document;
  const texts = (selector) => [...page.querySelectorAll(selector)].map((node) => node.textContent);
  const filter = (id, value) => {
    page.getElementById(id).value = value;
    page.getElementById(id).dispatchEvent(new Event("input", { bubbles: true }));
    return texts("#count")[0];
  };
  const observed = { drawn: texts("article").length, scores: texts("#scores td"), dots: texts("#plot circle") };
  page.getElementById("more").click();
  observed.drawnAfterMore = texts("article").length;
  observed.counts = [filter("search", "dialog-29"), filter("search", ""), filter("domain", "odd")];
  observed.counts.push(filter("show", "failures"), filter("show", "wrongWrites"));
  page.querySelector("button.copy").click();
  for (const name of ["#outcome", "#failures li", "#injected", ".user", ".reply", "button.copy", ".query", ".source",
                      ".history span", ".gates span", ".result td"])
    observed[name] = texts(name);
  observed.heat = [...page.querySelectorAll("#attention .grid td")]
    .map((cell) => frames[0].getComputedStyle(cell).backgroundColor);
  document.body.textContent = JSON.stringify(observed);
};
</script>"""


def create_dialog_result(number):
    rows = (
        RowAttention(Row("places", 1, {"name": "Other"}), 0.0, {}),
        RowAttention(Row("places", 2, {"name": MARKUP}), 0.8, {"name": 0.8}),
    )
    attention = Attention((QueryAttention(f"find {MARKUP}", 0.8, rows),), ((MARKUP, 1.0),), {"g1": 0.25})
    source = Source("places", 2, "name", MARKUP)
    copies = (Copy(6, 6 + len(MARKUP), source, attention),)
    reply = Reply(
        f"🚗 Try {MARKUP}.", "ok", (source,), (), table=ResultTable((MARKUP,), ((MARKUP,),), 1), sql=MARKUP
    ).as_json()
    checks = CheckResult("wrong", (f"lacks {MARKUP}",), True) if number == 299 else CheckResult("right")
    turn = TurnResult(1, MARKUP, MARKUP, reply, (MARKUP,), checks, None, None, copies)
    return DialogResult(MARKUP, number, f"dialog-{number}", "odd" if number % 2 else MARKUP, None, [turn])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path, summary = tmp_path_factory.mktemp("report") / "report.html", Summary()
    with closing(SpooledOutput(path)) as output:
        writer = ReportWriter(output, [Path("d.jsonl")], ReplaySettings(), Gate())
        for result in [LineError("d.jsonl", 1, MARKUP), *map(create_dialog_result, range(300))]:
            summary.add_result(result)
            writer.add_result(result)
        writer.write_summary(summary)
    return path


@pytest.fixture(scope="module")
def observed(report):
    if not BROWSER:
        pytest.skip("needs Chromium")
    driver = report.with_name("driver.html")
    driver.write_text(DRIVER)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files", "--dump-dom"]
    flags += [f"--user-data-dir={report.parent / 'profile'}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    dom = subprocess.run([BROWSER, *flags, driver.as_uri()], capture_output=True, encoding="utf-8", timeout=120).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


def test_the_page_refers_to_nothing_outside_itself(report):
    assert not re.search(r"https?:|\b(src|href)=|url\(|@import", report.read_text(encoding="utf-8"))


def test_scores_and_outcome(observed):
    assert observed["scores"][:6] == ["All", "300", "99.7", "0.0", "0.3", "1"]
    assert observed["scores"][-6:] == ["domain odd", "150", "99.3", "0.0", "0.7", "1"]
    assert observed["dots"] == ["Turn 1: 99.7", "Turn 1: 0.3"]
    assert observed["#outcome"] == ["failed"]


def test_dialogs_are_drawn_a_page_at_a_time(observed):
    assert (observed["drawn"], observed["drawnAfterMore"]) == (20, 40)


def test_filters_combine(observed):
    assert observed["counts"] == [f"{count} of 300 dialogs" for count in (11, 300, 150, 1, 1)]


def test_markup_shows_as_text(observed):
    assert observed["#injected"] == []
    assert (
        observed[".user"]
        == observed[".result td"]
        == observed["button.copy"]
        == observed["#failures li"][-1:]
        == [MARKUP]
    )
    assert observed[".reply"] == [f"🚗 Try {MARKUP}.wrong write"]


def test_selecting_a_copied_word_shows_its_attention(observed):
    assert observed[".query"] == [f"80%find {MARKUP}"]
    assert observed[".source"] == observed[".history span"] == [MARKUP]
    assert observed[".gates span"] == ["g1", "0.25"]
    assert [color.endswith(", 0)") for color in observed["heat"]] == [True, True, False, False]
