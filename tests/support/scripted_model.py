"""Replaces the network with a lookup table, so that a test of the chat or of replay does not depend on training."""

from types import SimpleNamespace

from rowtalk.runtime import assistant
from rowtalk.runtime.model_loading import LoadedModel
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.query_adapter import QueryAdapter, _update_request
from rowtalk.runtime.tracking.confirmation import get_confirmation
from rowtalk.runtime.tracking.interpretation import Interpretation
from rowtalk.runtime.tracking.responder import respond

UNSURE = "unsure "  # prefix of a statement that the model reads back before running it


class ScriptedAdapter(QueryAdapter):
    def __init__(self, script: dict[str, str]) -> None:
        self.script, self.known_words = script, frozenset()

    def start_turns(self, requests, *, explain):
        return [self._run_turn(_update_request(request)) for request in requests]

    def _run_turn(self, request):
        text, state, context, interpretation = request.text, request.state, request.context, None
        if not get_confirmation(text, state, context.now):
            command = self.script.get(text, text)
            statement = parse_statement(command.removeprefix(UNSURE), context.catalog)
            interpretation = Interpretation((statement,), not command.startswith(UNSURE))
        return respond(text, interpretation, state, context)


def install_scripted_model(monkeypatch, script: dict[str, str] | None = None) -> dict[str, str]:
    """Return the mutable map from utterance to statement. An utterance that it lacks is parsed as a statement."""
    script = dict(script or {})
    bundle = SimpleNamespace(header=SimpleNamespace(preset="query", queries=True))
    model = LoadedModel(bundle, None, ScriptedAdapter(script), "CPUExecutionProvider")
    monkeypatch.setattr(assistant, "load_model", lambda *arguments, **options: model)
    monkeypatch.setattr(assistant, "run_turns", lambda graphs, outcomes, *arguments, **options: outcomes)
    return script
