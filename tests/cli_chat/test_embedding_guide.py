"""Runs the host program of docs/embedding.md."""

import re
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "embedding.md"


def test_the_host_drives_its_route(capsys):
    section = GUIDE.read_text(encoding="utf-8").partition("## A host for a moving car")[2]
    program = re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]
    assert len(program.splitlines()) < 80
    exec(compile(program, str(GUIDE), "exec"), {"__name__": "__main__"})
    lines = capsys.readouterr().out.splitlines()
    first, second, *_ = speech = [line for line in lines if line.startswith("speaker:")]
    assert "Voltara" in first and "Brandock Fuels" in second and not re.search(r"\d", "".join(speech))
    host_events = [line for line in lines if not line.startswith(("driver:", "speaker:"))]
    assert host_events == ["reminder: team meeting at 08:15", "route: to 45.93, 4.85", "route: cleared"]
