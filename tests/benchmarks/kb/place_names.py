"""Seeded synthetic places for the KB benchmarks."""

# ruff: noqa: SIM905
import random

ONSETS = "b br c ch d dr f fl g gr h j k l m n p pr qu r s sh st t th tr v w z".split()
VOWELS = "a e i o u a e i o ea ou ai é ö".split()
CODAS = ["", "", "", "n", "r", "l", "s", "m", "ck", "nd"]
SUFFIXES = "Cafe Market Garage Clinic Kitchen Motors Hall Lodge Stores Works".split()
ROADS = "Road Street Lane Avenue Way Rise Close Drive".split()
TRAFFIC = ["no traffic", "moderate traffic", "heavy traffic"]
TYPES = [
    *("gas station", "coffee shop", "hospital", "parking garage", "grocery store"),
    *("pharmacy", "rest stop", "shopping center", "car wash", "hotel"),
]


def generate_word(rng):
    syllables = (rng.choice(ONSETS) + rng.choice(VOWELS) for _ in range(rng.choice((2, 2, 3))))
    return ("".join(syllables) + rng.choice(CODAS)).capitalize()


def generate_name(rng):
    template = rng.choice(["{0}", "{0} {2}", "{0} {2}", "{0} {1}", "The {0} {2}", "{0}'s {2}", "{0} & {1}"])
    return template.format(generate_word(rng), generate_word(rng), rng.choice(SUFFIXES))


def generate_places(count, seed=0):
    """Nearly every name and address is distinct, and most names contain a new word."""
    rng = random.Random(seed)
    streets = [f"{generate_word(rng)} {rng.choice(ROADS)}" for _ in range(max(20, count // 50))]
    for _ in range(count):
        metres = rng.randrange(50, 500_000)
        yield {
            "name": generate_name(rng),
            "type": rng.choice(TYPES),
            "address": f"{rng.randrange(1, 1000)} {rng.choice(streets)}",
            "distance": f"{metres} m" if metres < 1000 else f"{metres / 1000:.1f} km",
            "traffic": rng.choice(TRAFFIC),
        }


def add_typo(word, rng):
    """Delete, insert or replace one letter, or transpose it with the next."""
    while True:
        index, letter = rng.randrange(len(word)), rng.choice("abcdefghijklmnopqrstuvwxyz")
        head, current, tail = word[:index], word[index], word[index + 1 :]
        typo = head + rng.choice(["", letter + current, letter, tail[:1] + current])
        typo += tail[1:] if tail and typo == head + tail[0] + current else tail
        if typo != word:
            return typo
