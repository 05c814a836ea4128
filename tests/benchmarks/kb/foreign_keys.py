"""Opens each of Spider's databases, and compares the inferred foreign keys with the declared ones, which it hides.

python tests/benchmarks/kb/foreign_keys.py DATABASE_DIRECTORY [--show]

DATABASE_DIRECTORY holds NAME/NAME.sqlite for each database. A key is a pair of columns, in its declared direction.
"""

import argparse
from pathlib import Path

from rowtalk.kb_store.database.connection import open_for_reading
from rowtalk.kb_store.database.foreign_key_inference import infer_foreign_keys
from rowtalk.kb_store.database.schema_inspection import inspect_table
from rowtalk.kb_store.database.user_tables import read_table_definitions
from rowtalk.kb_store.knowledge_base import KnowledgeBase


def get_column_pairs(keys):
    return {
        (f"{key.table}.{column}", f"{key.target_table}.{target_column}")
        for key in keys
        for column, target_column in zip(key.columns, key.target_columns, strict=True)
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database_directory", type=Path)
    parser.add_argument("--show", action="store_true", help="print each missed and each wrong key")
    options = parser.parse_args()
    paths = sorted(options.database_directory.glob("*/*.sqlite"))
    declared_count = inferred_count = correct_count = 0
    for path in paths:
        with KnowledgeBase.open(path, read_only=True) as kb:
            declared = get_column_pairs(key for key in kb.schema.foreign_keys if key.is_declared)
        with open_for_reading(path) as db:
            profiles = [inspect_table(db, table) for table in read_table_definitions(db)[0]]
            inferred = get_column_pairs(infer_foreign_keys(db, profiles, declared=()))
        declared_count += len(declared)
        inferred_count += len(inferred)
        correct_count += len(declared & inferred)
        for pair in sorted(declared ^ inferred) if options.show else ():
            print("missed" if pair in declared else "wrong ", path.stem, " -> ".join(pair))
    print(f"{len(paths)} databases open; {declared_count} declared keys, {inferred_count} inferred")
    print(f"recall {correct_count / declared_count:.1%}, precision {correct_count / inferred_count:.1%}")


if __name__ == "__main__":
    main()
