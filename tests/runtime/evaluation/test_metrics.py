import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu import corpus_bleu

from rowtalk.runtime import RowtalkError
from rowtalk.runtime.dialogs import Dialog, Turn
from rowtalk.runtime.evaluation.metrics import DialogScorer, MetricAccumulator, flatten_entities, read_entities

LISTED = frozenset({"red_door", "blue_inn", "north", "south", "cheap"})
DIALOG = Dialog(
    "d",
    (
        Turn("somewhere cheap", "red_door is in the north", ("red_door", "north")),
        Turn("where", "at 1_elm_road", ("1_elm_road",)),
        Turn("thanks", "goodbye"),
    ),
    results={"venue": [{"name": "red_door", "area": "north", "address": "1_elm_road"}, {"name": "unlisted"}]},
)


def score_replies(*replies, dialog=DIALOG):
    scorer, total = DialogScorer(dialog, LISTED), MetricAccumulator()
    for index, reply in enumerate(replies):
        total.add(scorer.score(index, reply))
    return total


def test_references_score_100():
    total = score_replies(*(turn.system for turn in DIALOG.turns))
    assert (total.entity_f1, total.macro_f1, total.ddmn_f1, total.invented, total.stray) == (100, 100, 100, 0, 0)
    assert total.bleu == pytest.approx(100)


def test_f1_micro_macro_and_split():
    # Turn 1 finds red_door, misses north and adds a listed and a stored entity, each once. Turn 3 does not count.
    total = score_replies("red_door south south 1_elm_road", "1_elm_road", "blue_inn")
    assert total.entity_f1 == pytest.approx(100 * 4 / (4 + 2 + 1))
    assert total.macro_f1 == pytest.approx((40 + 100) / 2)
    # Split, five words are found, and the stray address no longer matches anything.
    assert total.ddmn_f1 == pytest.approx(100 * 10 / (10 + 1 + 1))


def test_a_subject_counts_only_if_it_is_listed():
    assert score_replies("red_door north unlisted").entity_f1 == 100


def test_invented_means_in_neither_rows_nor_text_so_far():
    assert score_replies("cheap red_door", "cheap", "north").invented == 0
    assert score_replies("blue_inn", "fine", "fine").invented == pytest.approx(100 / 3)
    mentioned_later = Dialog("d", (Turn("hi", "hello"), Turn("south", "fine")))
    assert score_replies("south", "south", dialog=mentioned_later).invented == 50
    assert DialogScorer(mentioned_later, LISTED).score(0, "south", copied=["South"]).invented == 0


def test_stray_covers_turns_that_f1_ignores():
    assert score_replies("fine", "fine", "goodbye from red_door").stray == 100


def test_scores_without_data_are_none():
    total = score_replies("hello", dialog=Dialog("d", (Turn("hi"),)))
    assert (total.bleu, total.entity_f1, total.invented) == (None, None, None)


def test_the_reward_ranks_replies():
    replies = ("", "blue_inn is north", "red_door north", "red_door is in the north")
    rewards = [score_replies(reply).reward for reply in replies]
    assert rewards == sorted(set(rewards))
    assert (rewards[0], rewards[-1]) == (0, pytest.approx(2))


sentences = st.lists(st.sampled_from(["a", "b", "c_d", "."]), min_size=4, max_size=9).map(" ".join)


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=4))
def test_summed_counts_give_sacrebleus_corpus_bleu(pairs):
    replies, references = zip(*pairs, strict=True)
    total = score_replies(*replies, dialog=Dialog("d", tuple(Turn("", reference) for reference in references)))
    assert total.bleu == pytest.approx(corpus_bleu(replies, [references], tokenize="none").score)
    replies, references = ([text.replace("_", " ") for text in texts] for texts in (replies, references))
    assert total.word_bleu == pytest.approx(corpus_bleu(replies, [references], tokenize="none").score)


def test_entity_lists(tmp_path):
    path = tmp_path / "entities.json"
    path.write_text('{"name": ["Red Door"], "area": ["north"]}')
    assert flatten_entities(read_entities(path)) == {"red_door", "north"}
    path.write_text('["north"]')
    with pytest.raises(RowtalkError, match="list of strings"):
        read_entities(path)
