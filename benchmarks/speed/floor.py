"""The floor: the distinct prompt tokens and the generated tokens, each at llama.cpp's best raw batch rate."""

import time
from contextlib import closing

from abstain_gguf.engine import machine
from abstain_gguf.engine.llama.context import BATCH, Context, Feed
from abstain_gguf.engine.llama.model import Model
from abstain_gguf.engine.llama.vocabulary import Vocabulary
from abstain_gguf.engine.tokens import distinct_length

LANES = 64


def floor_seconds(path, prompts, generated):
    """Both rates are taken at the work's own mean depth, with every sequence on the same warm cells."""
    with closing(Model(path)) as model:
        tokens = [Vocabulary(model).tokenize(prompt) for prompt in prompts]
        length = sum(map(len, tokens)) // len(tokens)
        depth = length + generated // len(tokens) // 2
        text = "".join(tokens) * 2
        with closing(Context(model, depth + 8 * LANES, machine.usable_cores())) as context:

            def timed(feeds):
                began = time.perf_counter()
                assert context.decode(feeds) is not None
                return time.perf_counter() - began

            def prefill(size):
                context.clear()
                starts = range(0, size, BATCH)
                return sum(timed([Feed(0, n, text[n : min(n + BATCH, size)], 0)]) for n in starts) / size

            prefill_cost = min(prefill(length), prefill(length), prefill(depth))
            for lane in range(1, LANES):
                context.copy(0, lane, depth)
            steps = [timed([Feed(lane, depth + n, text[lane], 1) for lane in range(LANES)]) for n in range(5)]
    return distinct_length(tokens) * prefill_cost + generated * min(steps) / LANES
