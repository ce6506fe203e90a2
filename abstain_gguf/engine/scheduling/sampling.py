"""Reshaping logits as a reply's sampling options ask."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from abstain_gguf.engine.llama.vocabulary import Vocabulary
from abstain_gguf.engine.tasks import Sampling
from abstain_gguf.engine.tokens import Tokens

type Scores = NDArray[np.float32]
_NEVER = np.float32(-1e30)  # finite, so that a grammar which allows only such tokens still gets one
_NEGLIGIBLE = 20.0


def penalised(logits: Scores, how: Sampling, path: Tokens, written: int, vocabulary: Vocabulary) -> Scores:
    """A copy. The last `written` tokens of the path are the reply so far."""
    scores = logits.copy()
    if how.repeat_penalty != 1 and how.repeat_last_n:
        seen = list(map(ord, set(path[-how.repeat_last_n :] if how.repeat_last_n > 0 else path)))
        scores[seen] *= np.where(scores[seen] > 0, 1 / how.repeat_penalty, how.repeat_penalty)
    if how.presence_penalty or how.frequency_penalty:
        for token, count in Counter(path[len(path) - written :]).items():
            scores[ord(token)] -= how.presence_penalty + count * how.frequency_penalty
    for number, bias in how.bias:
        scores[number] += bias
    scores[vocabulary.special] = _NEVER
    if how.never_first and not written:
        scores[np.isin(vocabulary.first_bytes, list(how.never_first))] = _NEVER
    return scores


def narrowed(scores: Scores, how: Sampling, temperature: float) -> Scores:
    """With all but the tokens that top-k, top-p and min-p keep pushed far down, in their own order."""
    if not (how.top_k or how.top_p < 1 or how.min_p):
        return scores
    near = np.flatnonzero(scores >= scores.max() - _NEGLIGIBLE * temperature)
    order = near[np.argsort(-scores[near], kind="stable")][: how.top_k or None]
    weights = np.exp((scores[order] - scores[order[0]]) / temperature, dtype=np.float64)
    kept = (weights >= how.min_p) & (np.cumsum(weights) - weights <= how.top_p * weights.sum())
    result = scores - np.float32(1e4)
    result[order[kept]] = scores[order[kept]]
    return result
