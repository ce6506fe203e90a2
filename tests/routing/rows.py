"""Rows whose label probabilities are known."""

import json

import numpy as np
from scipy.special import expit

from abstain_gguf.studies.frame import scored
from abstain_gguf.studies.rows import parse_row


def item(pair, gold, p_none, *, cluster=None, tools=("find", "book"), best="find", **more):
    rest = {name: (1 - p_none) * (0.8 if name == best else 0.2) for name in tools}
    answer = best if p_none < 0.7 else "None"  # an enum that leans toward calling
    return {
        "model": "m",
        "suite": "s",
        "lang": "en",
        "id": f"p{pair}-{'call' if gold else 'abstain'}",
        "pair": f"p{pair}",
        "cluster": f"c{pair}" if cluster is None else cluster,
        "tools": list(tools),
        "gold": gold,
        "free": answer,
        "short": answer,
        "constrained": answer,
        "label_probs": {**rest, "None": p_none},
    } | more


def twins(pairs=200, separation=2.5, *, centre=0.0, clusters=None, seed=0, **more):
    rng = np.random.default_rng(seed)
    rows = []
    for pair in range(pairs):
        cluster = f"c{pair % (clusters or pairs)}"
        for gold, sign in ((None, 1), ("find", -1)):
            p_none = float(expit(centre + sign * separation / 2 + rng.normal()))
            rows.append(item(pair, gold, p_none, **{"cluster": cluster} | more))
    return rows


def frame_of(rows):
    return scored(parse_row(row, "a row") for row in rows)


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
