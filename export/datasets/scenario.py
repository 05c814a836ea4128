"""The unit that every source of the built-in model's training data produces."""

from msgspec import Struct

from rowtalk.runtime.dialogs import Dialog, Tables


class Scenario(Struct, frozen=True, omit_defaults=True):
    """Dialogs about one database. Each turn has `user` and, in query notation, `commands`.

    Exactly one of `database_path`, `database_script` and `tables` is set. Each dialog starts on the unchanged database.
    """

    source: str  # the corpus or generator, such as "spider" or "topv2"
    name: str
    dialogs: tuple[Dialog, ...]
    database_path: str | None = None  # relative to the data directory
    database_script: str | None = None  # SQL that creates and fills the tables
    tables: Tables | None = None
