"""Generates random names, addresses and codes, so that the model cannot memorize them."""

import random
import string
from collections.abc import Sequence

from rowtalk.export.simulator.role_values import read_bank_toml

_ONSETS = ("b", "br", "c", "ch", "d", "f", "g", "gr", "h", "j", "k", "l", "m", "n", "p", "r", "s", "st", "t", "v", "w")
_VOWELS = ("a", "a", "e", "e", "i", "o", "o", "u", "ai", "ea", "ou", "y", "é", "ö", "í")
_CODAS = ("", "", "", "l", "n", "r", "s", "ck", "ld", "nd", "th", "x")
_COMPOUND_SUFFIXES = ("ton", "ford", "wood", "field", "dale", "by", "ham", "wick", "side", "gate", "mere", "view")
_STREETS = ("Street", "Road", "Avenue", "Lane", "Way", "Drive", "Court", "Square", "St", "Ave", "Blvd", "Hill", "Park")
_TOWN_PREFIXES = ("Port", "New", "San", "St.", "North", "South", "East", "West", "Lake", "Fort", "Upper", "Little")
_TOWN_SUFFIXES = ("Bay", "Falls", "City", "Heights", "Cross", "Springs", "Valley", "Park", "Beach", "Point", "Bridge")
_RESTAURANT_SUFFIXES = ("Kitchen", "Bistro", "Grill", "House", "Garden", "Palace", "Diner", "Table", "Restaurant")
_BUSINESS_PREFIXES = ("The", "The", "The", "La", "Le", "El", "Casa", "Chez", "Old", "Little", "Golden", "Royal", "Blue")
_HONORIFICS = ("Dr.", "Mr.", "Ms.", "Mrs.", "Uncle", "Aunt", "Coach")
_CODE_ALPHABETS = dict.fromkeys(string.digits, string.digits) | dict.fromkeys(string.ascii_uppercase, "BCDGHJKLNPRTWXZ")


class NameGenerator:
    def __init__(self, rng: random.Random) -> None:
        words = read_bank_toml("names")
        self._rng = rng
        self._given_names: list[str] = words["given"].split()
        self._family_names: list[str] = words["family"].split()
        self._common_words: list[str] = words["common"].split()
        self._towns: list[str] = words["towns"]

    def generate_word(self) -> str:
        """Return a capitalized English word, a family name, a compound or a pseudo-word."""
        rng = self._rng
        sample = rng.random()
        if sample < 0.35:
            return rng.choice(self._common_words)
        if sample < 0.47:
            return rng.choice(self._family_names)
        if sample < 0.6:
            return rng.choice(self._common_words) + rng.choice(_COMPOUND_SUFFIXES)
        vowels = _VOWELS if rng.random() < 0.15 else _VOWELS[:-3]
        syllable_count = rng.choice((2, 2, 2, 3))
        syllables = (rng.choice(_ONSETS) + rng.choice(vowels) + rng.choice(_CODAS) for _ in range(syllable_count))
        return "".join(syllables).capitalize()

    def generate_business(self, suffixes: Sequence[str] = (), existing_names: Sequence[str] = ()) -> str:
        """Return a business name. One in ten shares its first word with one of `existing_names`."""
        rng = self._rng
        first, second = self.generate_word(), self.generate_word()
        if existing_names and rng.random() < 0.1:
            first = rng.choice(existing_names).split()[0].removesuffix("'s")
        suffix = rng.choice(suffixes or _RESTAURANT_SUFFIXES)
        return rng.choice(
            (
                *[f"{first} {suffix}"] * 5,
                second,
                f"{second}'s {suffix}",
                f"{rng.choice(self._given_names)}'s",
                f"{first} {second}",
                f"{first} {second} {suffix}",
                f"{second} & {self.generate_word()}",
                f"{rng.choice(_BUSINESS_PREFIXES)} {second} {rng.choice((self.generate_word(), suffix))}",
                f"{suffix} {second}",
            )
        )

    def generate_town(self) -> str:
        rng, word = self._rng, self.generate_word()
        if rng.random() < 0.35:
            return rng.choice(self._towns)
        return rng.choice((word, word, f"{rng.choice(_TOWN_PREFIXES)} {word}", f"{word} {rng.choice(_TOWN_SUFFIXES)}"))

    def generate_person(self) -> str:
        rng = self._rng
        given = rng.choice(self._given_names) if rng.random() < 0.7 else self.generate_word()
        family = rng.choice(self._family_names) if rng.random() < 0.6 else self.generate_word()
        couple = f"{given} {rng.choice(('&', 'and'))} {rng.choice(self._given_names)}"
        return rng.choice((*[given] * 4, *[f"{given} {family}"] * 4, f"{rng.choice(_HONORIFICS)} {family}", couple))

    def generate_address(self) -> str:
        rng = self._rng
        return f"{rng.randint(1, rng.choice((99, 999, 9999)))} {self.generate_word()} {rng.choice(_STREETS)}"

    def generate_code(self, pattern: str) -> str:
        """Replace each digit and each capital letter of `pattern` with a random one."""
        return "".join(self._rng.choice(_CODE_ALPHABETS.get(character, character)) for character in pattern)
