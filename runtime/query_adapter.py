"""The turn adapter of the built-in model, and of models fine-tuned from it, which write statements."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.adapter import Rows, TurnRequest
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.decoding.candidates import Candidate, rank_candidates
from rowtalk.runtime.decoding.confidence import choose_interpretation
from rowtalk.runtime.decoding.constraints import SCORE_MARGIN, GrammarConstraints
from rowtalk.runtime.decoding.explanation import explain_hypothesis
from rowtalk.runtime.decoding.pointer_targets import PointerTargets
from rowtalk.runtime.decoding.search import Hypothesis
from rowtalk.runtime.decoding.step_decoder import CachedStepDecoder
from rowtalk.runtime.features.feature_ids import FEATURE_IDS
from rowtalk.runtime.features.symbols import SYMBOLS
from rowtalk.runtime.features.turn_inputs import build_turn_inputs
from rowtalk.runtime.features.turn_slots import TurnSlots
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import Graph, stack_arrays
from rowtalk.runtime.model.manifest import QueryManifest
from rowtalk.runtime.model.ports import Arrays
from rowtalk.runtime.model.text_encoder import TextEncoder
from rowtalk.runtime.model.tokenizer import Tokenizer
from rowtalk.runtime.reply import Reply
from rowtalk.runtime.tracking import dumps
from rowtalk.runtime.tracking.confirmation import get_confirmation
from rowtalk.runtime.tracking.responder import respond
from rowtalk.runtime.tracking.state import DialogState, drop_invalid_parts


class QueryAdapter:
    default_beam = 4
    score_margin = SCORE_MARGIN

    def __init__(self, manifest: QueryManifest, vocabulary: Sequence[str], encoder: Graph) -> None:
        if (manifest.symbols, manifest.features) != (SYMBOLS, (*FEATURE_IDS,)):
            raise RowtalkError("The model was trained with other symbols or features than this rowtalk's; retrain it.")
        tokenizer = Tokenizer(vocabulary)
        self.calibration = manifest.calibration
        self.known_words = tokenizer.token_ids.keys()
        self.text_encoder = TextEncoder(encoder, tokenizer)

    def create_state(self, context: TurnContext, results: Mapping[str, Rows] | None = None) -> DialogState:
        return DialogState()

    def start_turns(self, requests: Sequence[TurnRequest[DialogState]], *, explain: bool) -> QueryTurnBatch:
        return QueryTurnBatch(self, requests)

    def write_dump(self, state: DialogState) -> bytes:
        return dumps.write_dump(state)

    def read_dump(self, dump: bytes, context: TurnContext) -> DialogState:
        return dumps.read_dump(dump, context)

    def provide_result(self, state: DialogState, table: str, query: Mapping[str, str], rows: Rows) -> DialogState:
        raise RowtalkError('A turn\'s "results" are for a benchmark model. This model queries the KB itself; use "kb".')

    def replace_reply(self, state: DialogState, text: str) -> DialogState:
        """This model remembers statements and rows, and does not read reply text."""
        return state


class QueryTurnBatch:
    def __init__(self, adapter: QueryAdapter, requests: Sequence[TurnRequest[DialogState]]) -> None:
        self._adapter, self._requests = adapter, [_update_request(request) for request in requests]
        self.slots: list[TurnSlots] = []
        self._constraints: list[GrammarConstraints] = []
        self._memory: Arrays = {}

    def encode_turns(self, encoder: Graph) -> Arrays:
        text_encoder = self._adapter.text_encoder
        word_vectors = text_encoder.encode_utterances([request.text for request in self._requests])
        inputs = [
            build_turn_inputs(request.text, vectors, request.state, request.context, text_encoder)
            for request, vectors in zip(self._requests, word_vectors, strict=True)
        ]
        self.slots = [slots for slots, _ in inputs]
        return stack_arrays([arrays for _, arrays in inputs])

    def start_decoding(self, decoder_step: Graph, memory: Arrays) -> tuple[CachedStepDecoder, list[GrammarConstraints]]:
        self._memory = memory
        self._constraints = [
            GrammarConstraints(PointerTargets(slots, request.context.catalog))
            for slots, request in zip(self.slots, self._requests, strict=True)
        ]
        return CachedStepDecoder(decoder_step, memory), self._constraints

    def finish_turns(self, hypotheses: Sequence[Sequence[Hypothesis]]) -> list[tuple[Reply, DialogState]]:
        with ExitStack() as transactions:
            return [
                self._finish_turn(index, turn_hypotheses, transactions)
                for index, turn_hypotheses in enumerate(hypotheses)
            ]

    def rank_candidates(self, index: int, hypotheses: Sequence[Hypothesis]) -> list[Candidate]:
        request = self._requests[index]
        return rank_candidates(hypotheses, self._constraints[index], request.state, request.context)

    def _finish_turn(
        self, index: int, hypotheses: Sequence[Hypothesis], transactions: ExitStack
    ) -> tuple[Reply, DialogState]:
        """A turn that may write opens a transaction that lasts to the end of the batch."""
        request, slots = self._requests[index], self.slots[index]
        text, state, context = request.text, request.state, request.context
        interpretation, candidate = None, None
        if not (confirmation := get_confirmation(text, state, context.now)):
            candidates = self.rank_candidates(index, hypotheses)
            interpretation, candidate = choose_interpretation(
                candidates, slots, context.catalog, self._adapter.calibration
            )
        may_write = confirmation == "confirmed" or (candidate is not None and candidate.may_write)
        if may_write and index < len(self._requests) - 1 and context.kb.is_writable:
            transactions.enter_context(context.kb.transaction())
        reply, next_state = respond(text, interpretation, state, context, candidate.previews if candidate else None)
        if candidate and ports.ATTENTION in self._memory:
            attention = explain_hypothesis(candidate.hypothesis, slots, state, self._memory[ports.ATTENTION][index])
            reply = replace(reply, copies=tuple(replace(copy, attention=attention) for copy in reply.copies))
        return reply, next_state


def _update_request(request: TurnRequest[DialogState]) -> TurnRequest[DialogState]:
    """Keep the last position, and forget what names a table or column that the KB no longer has."""
    context = replace(request.context, position=request.context.position or request.state.position)
    return TurnRequest(request.text, drop_invalid_parts(request.state, context.catalog), context)
