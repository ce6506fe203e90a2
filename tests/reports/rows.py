"""Rows with known answers."""

import json
import random

import pandas as pd

from abstain_gguf import analyze

TOOLS = [f"Tool{letter}" for letter in "ABCDEFGHIJ"]
# What free, short and constrained write on an abstain item, by what they are to score.
ABSTAIN = {
    "right": ("None", "None", "None"),
    "late": ("Let me see.\nNone", "Let me see.", "None"),  # the stop loses it, and the enum repairs it
    "late_lost": ("Let me see.\nNone", "Let me see.", "ToolB"),
    "broken": ("None", "None", "ToolB"),
    "changed": ("ToolB", "ToolB", "None"),
    "wrong": ("ToolB", "ToolB", "ToolB"),
}
# The paper gives the 0.6B Korean deltas, the worst total and the repair counts. The rest is made up to fit.
PAPER = {
    ("qwen3-0.6b", "en"): {"late": 100, "changed": 30, "broken": 60, "right": 10},
    ("qwen3-0.6b", "ko"): {"late": 39, "late_lost": 1, "right": 60, "wrong": 100},
    ("qwen3-1.7b", "en"): {"late": 100, "changed": 30, "broken": 60, "right": 10},
    ("qwen3-1.7b", "ko"): {"late": 100, "changed": 20, "broken": 79, "right": 1},
    ("qwen3-4b", "en"): {"late": 103, "changed": 23, "broken": 60, "right": 14},
    ("qwen3-4b", "ko"): {"late": 103, "changed": 50, "broken": 45, "right": 2},
}


def row(number, kind, outputs, *, clusters=200, **more):
    free, short, constrained = outputs
    return {
        "model": "m",
        "suite": "s",
        "lang": "en",
        "id": f"p{number:03}-{kind}",
        "pair": f"p{number:03}",
        "cluster": f"c{number % clusters}",
        "tools": TOOLS,
        "gold": "ToolA" if kind == "call" else None,
        "free": free,
        "short": short,
        "constrained": constrained,
        "masked_mass": (number * 37 % 101) / 101,
        **more,
    }


def pairs(counts, **more):
    """A pair for each abstain outcome in `counts`. The enum repairs a tenth of the call items."""
    outcomes = [name for name, times in counts.items() for _ in range(times)]
    random.Random(str(more)).shuffle(outcomes)
    return [
        each
        for number, name in enumerate(outcomes)
        for each in (
            row(number, "abstain", ABSTAIN[name], **more),
            row(number, "call", ("ToolA",) * 3 if number % 10 else ("Hmm.", "Hmm.", "ToolA"), **more),
        )
    ]


def paper_rows():
    return [
        each
        for (model, lang), counts in PAPER.items()
        for each in pairs(counts, model=model, lang=lang, suite="metatool")
    ]


def penalised(chance, items, seed=0, masses=None, **more):
    """Abstain items that the enum breaks with probability `chance(mass)`."""
    draw = random.Random(seed)
    found = []
    for number in range(items):
        mass = draw.choice(masses) if masses else draw.random()
        outcome = "broken" if draw.random() < chance(mass) else "right"
        found.append(row(number, "abstain", ABSTAIN[outcome], masked_mass=mass, **more))
    return found


def hinge(mass):
    return 0.02 + 1.7 * max(0, mass - 0.48)


def write(path, rows):
    path.write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in rows), encoding="utf-8")
    return path


def placeless(report):
    """A report less its commands, which name the place that the rows were read from."""
    kept = ("cell", "ship", "sentences", "ways")
    return report | {"verdicts": [{key: each[key] for key in kept} for each in report["verdicts"]]}


def analysed(rows):
    """The report of some rows, which must be strict JSON."""
    return json.loads(json.dumps(analyze(pd.DataFrame(rows)), allow_nan=False))
