"""Training scenarios from the text-to-SQL corpora."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from itertools import batched
from pathlib import Path

from rowtalk.export.corpora.text_to_sql.converter import Converter
from rowtalk.export.corpora.text_to_sql.literal_spans import LiteralAligner
from rowtalk.export.corpora.text_to_sql.loaders import (
    SOURCES,
    GoldTurn,
    Source,
    Split,
    get_database_path,
    read_gold_dialogs,
    unpack_databases,
)
from rowtalk.export.datasets.scenario import Scenario
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.dialogs import Dialog, Turn
from rowtalk.runtime.query.notation import format_statement

NOW = datetime(2027, 3, 1, 9)

_DIALOGS_PER_SCENARIO = 60


def generate_scenarios(
    data_directory: Path,
    split: Split,
    seed: int = 0,
    *,
    corpus_directory: Path | None = None,
    sources: Sequence[Source] = SOURCES,
    outcomes: Counter[tuple[Source, str]] | None = None,
) -> Iterator[Scenario]:
    """Yield the converted dialogs. A turn that cannot be expressed has no commands, so that its dialog goes on.

    `corpus_directory` defaults to `data_directory`. `outcomes` counts the turns by source and conversion outcome.
    The conversion is deterministic, so `seed` has no effect.
    """
    corpus_directory = corpus_directory or data_directory
    outcomes = Counter() if outcomes is None else outcomes
    unpack_databases(corpus_directory, data_directory)
    corpora = {source: read_gold_dialogs(corpus_directory, source, split) for source in sources}
    for database in sorted({database for corpus in corpora.values() for database in corpus}):
        path = get_database_path(database)
        with KnowledgeBase.open(data_directory / path, read_only=True) as kb:
            context = TurnContext(kb, build_catalog(kb.schema), NOW)
            with closing(Converter(context)) as converter:
                for source, corpus in corpora.items():
                    dialogs = []
                    for index, gold_turns in enumerate(corpus.get(database, ())):
                        # SParC's training literals are reconstructed, so the utterance overrules them.
                        distrusts_literals = (source, split) == ("sparc", "train")
                        converted = list(_convert_turns(gold_turns, converter, context, distrusts_literals))
                        outcomes.update((source, outcome) for _, outcome in converted)
                        turns = tuple(turn for turn, _ in converted)
                        if any(turn.commands for turn in turns):
                            dialogs.append(Dialog(f"{source}-{database}-{index}", turns, now=NOW))
                    for index, batch in enumerate(batched(dialogs, _DIALOGS_PER_SCENARIO)):  # noqa: B911
                        yield Scenario(source, f"{database}-{index}", batch, database_path=path.as_posix())


def _convert_turns(
    gold_turns: Sequence[GoldTurn], converter: Converter, context: TurnContext, distrusts_literals: bool
) -> Iterator[tuple[Turn, str]]:
    aligner = LiteralAligner(context)
    for gold in gold_turns:
        utterance, conversion = gold.utterance.strip(), converter.convert_sql(gold.query)
        if conversion.query is None:
            yield Turn(utterance), conversion.outcome
            continue
        query = aligner.align_query(conversion.query, utterance)
        if distrusts_literals and aligner.has_contradiction:
            yield Turn(utterance), "literal contradicts the utterance"
            continue
        if query != conversion.query and converter.run_query(query) != converter.run_query(conversion.query):
            query = conversion.query
        yield Turn(utterance, commands=(format_statement(query),)), conversion.outcome
