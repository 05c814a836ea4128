"""WordPiece tokens and their alignment with words."""

from hypothesis import given, settings
from hypothesis import strategies as st

from rowtalk.kb_store.parsing.text import split_words
from rowtalk.runtime.model.tokenizer import MAX_NAME_TOKENS, MAX_TOKENS, Tokenizer

TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "cafe", "play", "##ing", "##i", "what", "'", "s", "?", "$", "5"]


def test_words_split_by_longest_match_and_keep_their_punctuation():
    tokenized = Tokenizer(TOKENS).tokenize_utterance("What’s playing, Café $5?")
    expected = "[CLS] what ' s play ##ing [UNK] cafe $ 5 ? [SEP]"
    assert " ".join(TOKENS[token_id] for token_id in tokenized.token_ids) == expected
    assert tokenized.word_starts == [0, 1, 4, 7, 9]


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.text(max_size=50) | st.text("a ?", min_size=1500, max_size=2000))
def test_any_text_fits_the_encoder_with_one_start_for_each_word(text):
    tokenizer = Tokenizer(TOKENS)
    token_ids, word_starts = tokenizer.tokenize_utterance(text)
    assert len(word_starts) == 1 + len(split_words(text))
    assert max(word_starts) < len(token_ids) <= MAX_TOKENS
    assert 0 not in token_ids and len(tokenizer.tokenize_name(text)) <= MAX_NAME_TOKENS
