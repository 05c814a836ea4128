"""What is inferred from a benchmark corpus."""

from dataclasses import replace

from benchmark_support import ENTITIES, FOODS, INNS, create_corpus, create_dialog

from rowtalk.export.datasets.benchmark.corpus import Corpus
from rowtalk.export.datasets.benchmark.value_merging import merge_split_values
from rowtalk.runtime.dialogs import Turn


def test_column_kinds_and_series_are_inferred_from_the_rows():
    inns = [inn | {"distance": f"{index}_miles", "phone": f"0122335{index:04}"} for index, inn in enumerate(INNS)]
    forecast = [{"town": "elmton", "day": day} for day in ("monday", "tuesday", "wednesday")]
    tables = Corpus([replace(create_dialog(0), results={"inns": inns, "forecast": forecast})], [], {}).schema.tables
    assert [column.kind for column in tables[0].columns] == ["name", "category", "text", "number", "text"]
    assert [table.is_series for table in tables] == [False, True]


def test_a_listed_value_is_in_the_lexicon_unless_references_use_it_as_an_ordinary_word():
    dialog = replace(create_dialog(0), turns=(Turn("any welsh food ?", "no welsh food , but fine dining"),))
    lexicon = Corpus([*create_corpus(6).train, dialog], [], ENTITIES | {"food": [*FOODS, "welsh", "fine"]}).lexicon
    assert lexicon["welsh"] == (("inns", "food"),)
    assert "fine" not in lexicon


def test_a_value_spelled_in_parts_is_merged_into_its_rows_token():
    rows = [INNS[0] | {"phone": "01223350688", "postcode": "cb17dy"}]
    turn = Turn("hi", "ring 01223 350688 , at 0 elm row , c . b 1 7 d . y . not 01223 999999")
    corpus = Corpus([replace(create_dialog(0), turns=(turn,), results={"inns": rows})], [], ENTITIES)
    (merged,) = merge_split_values(corpus).iterate_turns()
    assert merged.system == "ring 01223350688 , at 0_elm_row , cb17dy . not 01223 999999"
    assert merged.entities == ("01223350688", "0_elm_row", "cb17dy")
