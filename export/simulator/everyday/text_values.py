"""Generators of names, addresses and codes, and the value pool of a text column."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from random import Random

from rowtalk.export.simulator.everyday.bank_file import ColumnDefinition


def _split_values(text: str) -> tuple[str, ...]:
    return tuple(value.replace("_", " ") for value in text.split())


FIRST_NAMES = _split_values("""
    Aaron Abby Adele Ahmed Aiko Alan Alba Amara Andre Anika Arjun Beth Bianca Boris Bruno Caleb Carla Cedric Chloe
    Colin Dalia Darius Deepa Diego Dora Edith Elias Elif Emeka Enzo Esther Farah Felix Fiona Freya Gavin Gemma Goran
    Greta Hamid Hana Hector Helga Hugo Ida Imran Ines Irene Ivan Jamal Janet Jonas Jorge Joyce Kamal Karin Keith
    Kenji Kofi Lars Layla Leon Lidia Luca Mabel Malik Marta Mateo Mei Milan Nadia Naomi Neil Nikos Olga Oscar Pablo
    Paula Pierre Quentin Rafael Renee Rohan Rosa Ruben Sanjay Selma Simon Sonia Stefan Tamar Tariq Tessa Theo Uma
    Vera Viktor Wanda Wei Xavier Yara Yusuf Zara Zoltan
""")
LAST_NAMES = _split_values("""
    Abbott Adeyemi Alvarez Andersen Baker Banerjee Becker Bianchi Brennan Campbell Castro Chen Clarke Costa Dubois
    Duffy Edwards Eriksson Farouk Fischer Fraser Garcia Gupta Haddad Hansen Hoffman Hughes Ibrahim Ito Jensen
    Johnson Jones Kaplan Khan Kim Kowalski Larsen Lopez Mbeki Mendez Miller Moreau Murphy Nakamura Nguyen Novak
    Okafor Olsen Ortiz Patel Petrov Quinn Ramos Reyes Romano Rossi Santos Schmidt Silva Singh Smith Suzuki Tanaka
    Taylor Torres Varga Wagner Walsh Wang Weber Wilson Yilmaz Zhang
""")
CITIES = _split_values("""
    Aberdeen Adelaide Antwerp Atlanta Austin Bergen Bilbao Bologna Boston Brighton Bristol Calgary Cardiff Chicago
    Cork Dallas Denver Dresden Dublin Durban Geneva Ghent Glasgow Graz Hamburg Houston Krakow Leeds Lille Lisbon
    Lyon Madrid Malmo Manchester Melbourne Miami Milan Montreal Munich Nairobi Naples New_York Osaka Oslo Ottawa
    Perth Portland Porto Prague Pune San_Diego Seattle Seville Tampa Toronto Turin Utrecht Valencia Vienna Zurich
""")
COUNTRIES = _split_values("""
    Argentina Australia Austria Belgium Brazil Canada Chile China Denmark Egypt Finland France Germany Greece India
    Ireland Italy Japan Kenya Mexico Morocco New_Zealand Norway Peru Poland Portugal South_Africa Spain Sweden
    Thailand Turkey Vietnam
""")
_COMPANY_STEMS = _split_values("""
    Alder Apex Arbor Beacon Bluefin Brightway Cobalt Corvid Delmar Elmwood Evergreen Falcon Foxglove Granite Halcyon
    Harbor Ironside Juniper Kestrel Lakeside Lumen Maple Meridian Nimbus Northgate Oakline Orbit Pinnacle Quarry
    Redwood Sable Solstice Summit Tidal Umber Vantage Westbrook Willow Zenith
""")
_COMPANY_SUFFIXES = _split_values("Ltd Inc Group Labs Partners Trading Media Systems Works Supply")
_STREETS = _split_values("Oak Mill Church Park Station Bridge Elm King Victoria Cedar Lake Hill Orchard Market")
_PERSON_GENERATORS = ("@person", "@first", "@last")
_GENERATED_CATEGORY_SIZE = 6


def generate_text(generator: str, random: Random) -> str:
    match generator:
        case "@person":
            return f"{random.choice(FIRST_NAMES)} {random.choice(LAST_NAMES)}"
        case "@first":
            return random.choice(FIRST_NAMES)
        case "@last":
            return random.choice(LAST_NAMES)
        case "@city":
            return random.choice(CITIES)
        case "@country":
            return random.choice(COUNTRIES)
        case "@company":
            return f"{random.choice(_COMPANY_STEMS)} {random.choice(_COMPANY_SUFFIXES)}"
        case "@email":
            return f"{random.choice(LAST_NAMES).lower()}{random.randrange(100)}@example.{random.choice(('com', 'org'))}"
        case "@phone":
            return f"({random.randrange(201, 990)}) 555-01{random.randrange(100):02}"
        case "@address":
            return f"{random.randrange(1, 240)} {random.choice(_STREETS)} {random.choice(('Street', 'Road', 'Lane'))}"
        case "@code":
            return f"{''.join(random.choices('BCDFGHKLMPRSTVX', k=2))}-{random.randrange(1000, 10000)}"
    raise ValueError(f"unknown generator {generator!r}")


def build_pool(column: ColumnDefinition, literals: Sequence[str], row_count: int, random: Random) -> list[str]:
    """Return the listed values, the `literals` that name none of them, and generated values, without duplicates."""
    entries = column.generator.lstrip("*!").split(",")
    generator = entries.pop() if entries[-1].startswith("@") else None
    for literal in sorted(literals, key=lambda text: -len(text.split())):
        if not _is_listed(literal, entries, allow_typo=generator not in _PERSON_GENERATORS):
            entries.append(_complete_name(literal, random) if generator == "@person" else literal)
    if generator:
        size = row_count if column.generator.startswith("*") else len(entries) + _GENERATED_CATEGORY_SIZE
        for _ in range(20 * size):
            if len(entries) >= size:
                break
            value = generate_text(generator, random)
            # A partial name in a turn must keep naming one value.
            if value not in entries and not any(find_span(literal, value) for literal in literals):
                entries.append(value)
    return entries


def find_span(literal: str, text: str) -> str | None:
    """Return the words of `text` that equal `literal` or its plural, ignoring case."""
    stem = re.escape(literal)
    plural = f"{stem[:-1]}ies|{stem}e?s" if literal.endswith("y") else f"{stem}e?s"
    for pattern in (stem, plural) if literal[-1:].isalpha() else (stem,):
        if match := re.search(rf"(?<!\w)(?:{pattern})(?!\w)", text, re.IGNORECASE):
            return match[0]
    return None


def _is_listed(literal: str, values: Sequence[str], *, allow_typo: bool) -> bool:
    if any(find_span(literal, value) or find_span(value, literal) == literal for value in values):
        return True
    if not allow_typo or not literal.replace(" ", "").isalpha():
        return False
    return bool(get_close_matches(literal.lower(), [value.lower() for value in values], cutoff=0.84))


def _complete_name(name: str, random: Random) -> str:
    if " " in name:
        return name
    return f"{random.choice(FIRST_NAMES)} {name}" if name in LAST_NAMES else f"{name} {random.choice(LAST_NAMES)}"
