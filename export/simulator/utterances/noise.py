"""Typing errors, partial names, fillers and speech recognition errors."""

import random
import re
from typing import Literal

type Style = Literal["written", "casual", "transcribed"]

_FILLERS = ("um", "uh", "like", "just", "actually", "really", "please", "erm", "kinda", "uh", "um", "you know")
_OMISSIBLE_WORDS = frozenset({"the", "a", "an", "is", "me", "please", "do", "does", "of", "can", "you"})
_HOMOPHONES = (
    ("ph", "f"), ("ck", "k"), ("ee", "ea"), ("ea", "ee"), ("ou", "ow"), ("ai", "ay"), ("y", "i"), ("c", "k"),
    ("s", "z"), ("ll", "l"), ("er", "a"), ("o", "oh"), ("é", "e"), ("ö", "o"), ("í", "ee"), ("t", "tt"),
)  # fmt: skip
_WORD_HOMOPHONES = {
    "weather": "whether", "there": "their", "their": "there", "its": "it's", "it's": "its", "to": "too", "for": "four",
    "add": "at", "where's": "wears", "whose": "who's", "week": "weak", "route": "root", "high": "hi",
}  # fmt: skip


def add_typo(word: str, rng: random.Random) -> str:
    """Delete, double, transpose or replace one inner letter of a word of at least five letters."""
    if len(word) < 5 or not word.isalpha():
        return word
    index = rng.randrange(1, len(word) - 1)
    head, letter, tail = word[:index], word[index], word[index + 1 :]
    return head + rng.choice((tail, letter * 2 + tail, tail[0] + letter + tail[1:], rng.choice("aeiou") + tail))


def distort_name(name: str, rng: random.Random, style: Style, *, allows_partial: bool = True) -> str:
    """Return `name` whole, in part, mistyped, or split or misheard by a speech recognizer."""
    words = name.removeprefix("The ").split() if rng.random() < 0.5 else name.split()
    sample = rng.random()
    index = rng.randrange(len(words))
    word = words[index]
    if sample < 0.2 and allows_partial and len(words) > 1 + (words[0] == "The"):
        words = words[words[0] == "The" :]
        part = rng.choice((words[:1], words[:1], words[:-1], words[1:], words[-2:]))
        if part[0].isalpha() and part[-1].isalpha() and len("".join(part)) > 3:
            words = part
    elif style == "transcribed" and sample > 0.8 and len(word) > 4 and word.isalpha():
        substitutions = [pair for pair in _HOMOPHONES if pair[0] in word[1:]]
        if sample > 0.9 and len(word) > 6:
            split_index = rng.randint(3, len(word) - 3)
            words[index] = f"{word[:split_index]} {word[split_index:]}"
        elif substitutions:
            words[index] = word[0] + word[1:].replace(*rng.choice(substitutions), 1)
    elif sample > 0.92:
        words[index] = add_typo(word, rng)
    return " ".join(words).replace("&", "and" if style == "transcribed" else rng.choice(("&", "and")))


def distort_frame(frame: str, rng: random.Random, style: Style) -> str:
    """Add at most one error to the words around the values, and apply the punctuation of `style`."""
    words = frame.split()
    index, sample = rng.randrange(len(words)), rng.random()
    if style == "transcribed":
        if sample < 0.25:
            words.insert(index, rng.choice(_FILLERS))
        elif sample < 0.32 and words[index].isalpha():
            words.insert(index, words[index])
        elif sample < 0.6:
            words[index] = _WORD_HOMOPHONES.get(words[index], words[index])
    elif sample < 0.12:
        words[index] = add_typo(words[index], rng)
    elif sample < 0.3 and words[index] in _OMISSIBLE_WORDS and len(words) > 3:
        del words[index]
    elif sample > 0.98:
        words.insert(index, rng.choice(_FILLERS))
    frame = " ".join(words)
    if style == "transcribed" or (style == "casual" and rng.random() < 0.35):
        frame = re.sub(r"[,.?!:]| -(?= )", "", frame)
    elif style == "casual":
        frame = frame.rstrip(".?!")
    return frame.replace("'", "") if style == "casual" and rng.random() < 0.4 else frame
