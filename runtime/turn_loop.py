"""The turn loop that the chat, replay and the API share."""

from rowtalk.runtime.adapter import TurnBatch
from rowtalk.runtime.decoding.search import Hypothesis, run_search
from rowtalk.runtime.model.graphs import Graphs
from rowtalk.runtime.reply import Reply


def run_turns[State](
    graphs: Graphs, batch: TurnBatch[State], beam: int, score_margin: float, *, explain: bool = False
) -> list[tuple[Reply, State]]:
    """Return each turn's reply and next state."""
    return batch.finish_turns(decode_turns(graphs, batch, beam, score_margin, explain=explain))


def decode_turns[State](
    graphs: Graphs, batch: TurnBatch[State], beam: int, score_margin: float, *, explain: bool = False
) -> list[list[Hypothesis]]:
    """Run the three graphs: encode the utterances, update the memories, and search over decoder steps."""
    memory = batch.encode_turns(graphs.encoder)
    memory |= graphs.memory_update(memory, explain=explain)
    decoder, constraints = batch.start_decoding(graphs.decoder_step, memory)
    return run_search(decoder, constraints, beam, score_margin)
