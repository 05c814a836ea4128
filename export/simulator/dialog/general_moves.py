"""Moves that name no table: small talk, confirmation, the clock, and requests that are out of scope."""

from rowtalk.export.simulator.dialog.search_moves import build_simple_statement
from rowtalk.export.simulator.dialog.speaker import Speaker
from rowtalk.export.simulator.utterances.request import require
from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.context.labels import singularize_noun
from rowtalk.runtime.query.tree import SimpleStatement

_VERBS = {
    "yes": "okay", "no": "okay", "never_mind": "okay", "absent": "decline",
    "convert_distance": "convert", "convert_temperature": "convert",
}  # fmt: skip
_RULES_WITH_LEAD_IN = frozenset({"tell_time", "tell_date", "stop_navigation", "absent"})


def say_simple_statement(speaker: Speaker, rule: str) -> None:
    """Say a rule of common.txt whose gold statement has the rule's name, or the verb in `_VERBS`."""
    has_lead_in = rule in _RULES_WITH_LEAD_IN
    if has_lead_in:
        speaker.start_utterance(is_new_request=True)
    else:
        speaker.start_bare_utterance()
    request = speaker.say(rule)
    utterance = speaker.render_utterance(allows_suffix=has_lead_in)
    statement = build_simple_statement(_VERBS.get(rule, rule), request)
    speaker.conversation.submit_turn(utterance, [statement], may_fail=not statement.argument)


def answer_confirmation(speaker: Speaker, rule: str) -> None:
    """Say "yes", "no" or "never_mind" to a pending question. A refusal that code does not settle is `okay`."""
    speaker.start_bare_utterance()
    speaker.say(rule)
    utterance = speaker.render_utterance(allows_suffix=False)
    is_settled = speaker.conversation.is_settled_by_code(utterance)
    require(is_settled or rule != "yes", "no statement confirms")
    speaker.conversation.submit_turn(utterance, [] if is_settled else [SimpleStatement("okay")])


def ask_out_of_scope(speaker: Speaker) -> None:
    speaker.start_utterance(is_new_request=True)
    request = speaker.say("out_of_scope")
    words = set(map(singularize_noun, normalize(request.template).split()))
    for profile in speaker.profiles.values():
        require(words.isdisjoint(profile.vocabulary), "a table may answer the request")
    speaker.conversation.submit_turn(speaker.render_utterance(), [SimpleStatement("decline")])
