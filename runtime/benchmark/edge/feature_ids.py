"""The binary features of `edge`'s slots. A slot lists the ids of those that hold, and 0 is padding.

Each id is a row of a trained embedding table, so it must never change. The ids that are not listed are unused.
"""

FEATURE_COUNT = 150
LINKS_PER_TOKEN = 3
FEATURES_PER_TOKEN = 7
FEATURES_PER_CELL = 8

# Schema slots
NULL_SLOT, TABLE, SERIES, CATEGORY_VALUE = 1, 2, 3, 7
COLUMN_KINDS = {"name": 9, "category": 10, "text": 11, "number": 12}
MENTIONED = 15

# Tokens
USER, SYSTEM = 17, 18
STORED_VALUE, LEXICON_VALUE = 19, 20
DIGITS, UNKNOWN_WORD = 32, 33

# Searches. A range holds the ids for the values from 0, and its last id stands for all larger values too.
PROVIDED, SEARCH = 54, 67
SEARCH_AGES = range(74, 82)  # in turns
SEARCH_RECENCIES = range(82, 90)  # the number of later searches
ROW_COUNTS = range(100, 109)
MATCHING_ROW_COUNTS = range(109, 118)
MANY_ROWS, MANY_ROWS_THRESHOLD = 133, 100

# Cells and conditions
NAME_CELL, CELL, EMPTY, CONDITION = 39, 40, 46, 48
MINIMUM, MAXIMUM = 43, 44  # among the best matching rows
ROW_POSITIONS = range(90, 100)
LAST_ROW = 138
NUMBER_RANKS = range(118, 130)  # within the column
WORD_OVERLAPS = range(130, 133)  # how many thirds of the value's words the user has said
IN_UTTERANCE, IN_EARLIER_UTTERANCE, IN_LAST_REPLY, IN_EARLIER_REPLY = 142, 143, 144, 145
BEST_MATCH, MISMATCH = 148, 149


def get_bucket_id(feature_ids: range, value: int) -> int:
    return feature_ids[min(value, len(feature_ids) - 1)]
