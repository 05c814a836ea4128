"""How often a misspelled or split name links, how often an utterance gets a false correction, and the cost of tables.

python tests/benchmarks/kb/linking.py CORPORA_DIRECTORY WORD_LIST [--names N] [--show]

CORPORA_DIRECTORY holds incar/dev.txt, camrest/dev.txt and multiwoz/dev.txt in the benchmarks' text format.
WORD_LIST holds the ordinary English words, one a line. From 2,000 names on, the index is a stored one.
"""

import argparse
import random
import time
from pathlib import Path

from place_names import add_typo, generate_places

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.kb_store.parsing.text import normalize

TEMPLATES = ["take me to {}", "how far is {} from here?", "what's the address of {} please", "{}"]
MIN_DISTORTED_LENGTH = 5
TRIAL_COUNT = 2000


def distort_one_word(name, rng, distort):
    words = normalize(name).split()
    if indices := [index for index, word in enumerate(words) if len(word) >= MIN_DISTORTED_LENGTH]:
        index = rng.choice(indices)
        return " ".join([*words[:index], distort(words[index], rng), *words[index + 1 :]])
    return None


def split_word(word, rng):
    index = rng.randrange(2, len(word) - 1)
    return f"{word[:index]} {word[index:]}"


def add_typos(name, rng):
    return " ".join(
        add_typo(word, rng) if len(word) >= MIN_DISTORTED_LENGTH else word for word in normalize(name).split()
    )


DISTORTIONS = {
    "one typo": lambda name, rng: distort_one_word(name, rng, add_typo),
    "a typo in each word": add_typos,
    "accents dropped": lambda name, rng: None if name.isascii() else name.replace("é", "e").replace("ö", "o"),
    "one word split": lambda name, rng: distort_one_word(name, rng, split_word),
}


def measure_recall(kb, names, distort, known_words):
    """A name counts as linked only as a whole value."""
    rng, linked_count, trial_count = random.Random(2), 0, 0
    while trial_count < TRIAL_COUNT:
        name = rng.choice(names)
        if mention := distort(name, rng):
            matches = kb.match_values(normalize(rng.choice(TEMPLATES).format(mention)).split(), known_words)
            linked_count += any(name in match.values for match in matches if not match.partial)
            trial_count += 1
    return linked_count / trial_count


def read_corpus(path):
    """Return the users' utterances, and a row for each value in the dialogs' KBs."""
    utterances, values = [], set()
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("0 "):
            values.update(value.replace("_", " ") for value in (line.split()[1], line.split()[-1]))
        elif "\t" in line:
            utterances.append(normalize(line.split("\t")[0].split(" ", 1)[1]).split())
    return utterances, [{"value": value} for value in sorted(values)]


def measure_correction_rate(kb, utterances, known_words, show):
    """An upper bound on false links, because corrections of the corpora's real typos count too."""
    corrected_count = 0
    for words in utterances:
        corrections = [
            (words[match.start : match.end], match.values[0])
            for match in kb.match_values(words, known_words)
            if match.fuzzy
        ]
        corrected_count += bool(corrections)
        if corrections and show:
            print("   ", corrections)
    return corrected_count / len(utterances)


def measure_matching_time(table_count, utterances, known_words):
    """Return the mean CPU milliseconds an utterance. Each table has 200 names and addresses of its own."""
    tables = {
        f"table{seed}": [{"name": row["name"], "address": row["address"]} for row in generate_places(200, seed)]
        for seed in range(table_count)
    }
    with KnowledgeBase.from_rows(tables) as kb:
        kb.match_values([], known_words)
        start = time.process_time()
        for words in utterances:
            kb.match_values(words, known_words)
        return (time.process_time() - start) / len(utterances) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora_directory", type=Path)
    parser.add_argument("word_list", type=Path)
    parser.add_argument("--names", type=int, default=2000)
    parser.add_argument("--show", action="store_true", help="print each correction")
    options = parser.parse_args()
    known_words = frozenset(options.word_list.read_text(encoding="utf-8").split())
    rows, all_utterances = list(generate_places(options.names)), []
    with KnowledgeBase.from_rows({"places": rows}) as generated_kb:
        for label, distort in DISTORTIONS.items():
            recall = measure_recall(generated_kb, [row["name"] for row in rows], distort, known_words)
            print(f"{label:20} {recall:6.1%} of {TRIAL_COUNT} linked")
        for corpus in ("incar", "camrest", "multiwoz"):
            utterances, values = read_corpus(options.corpora_directory / corpus / "dev.txt")
            all_utterances += utterances
            with KnowledgeBase.from_rows({"values": values}) as corpus_kb:
                for label, kb in (("the generated names", generated_kb), ("its own values", corpus_kb)):
                    rate = measure_correction_rate(kb, utterances, known_words, options.show)
                    print(f"{corpus:9} {rate:6.2%} of {len(utterances)} utterances get a correction against {label}")
    for table_count in (4, 100):
        print(
            f"{table_count:3} tables: {measure_matching_time(table_count, all_utterances, known_words):.2f} "
            f"ms an utterance"
        )


if __name__ == "__main__":
    main()
