"""Time `report` and `--help` on synthetic rows. Full rows add prompts and label probabilities to bare ones.

python benchmarks/report_speed.py
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

VERBS = ["book", "check", "order", "track", "find", "cancel", "send", "play", "pay", "share"]
NOUNS = ["table", "parcel", "flight", "song", "bill", "note", "room", "ride", "meal", "gift"]
WORDS = [*VERBS, *NOUNS]
NAMES = [f"{verb}_{noun}{ending}" for verb in VERBS for noun in NOUNS for ending in ("", "s")]
BARE = (
    "model",
    "suite",
    "lang",
    "id",
    "pair",
    "cluster",
    "tools",
    "gold",
    "free",
    "short",
    "constrained",
    "masked_mass",
)
# Each case: the models, the pairs in each of two languages, the format, and the repeats.
CASES = ((3, 200, "terminal", 5), (3, 200, "html", 1), (5, 5000, "terminal", 1), (125, 200, "terminal", 1))


def rows(models: int, pairs: int) -> Iterator[dict[str, Any]]:
    """Twins whose penalty has a knot at 0.48, so that every analysis has work to do."""
    draw = random.Random(0)
    about = {name: " ".join(draw.choices(WORDS, k=18)) for name in NAMES}
    items = []
    for pair in range(pairs):
        gold, request = NAMES[pair % len(NAMES)], " ".join(draw.choices(WORDS, k=15))
        others = draw.sample([name for name in NAMES if name != gold], 10)
        twin = {"pair": f"p{pair:03}", "cluster": gold, "request": request}
        items.append(twin | {"id": f"p{pair:03}-abstain", "tools": others, "gold": None})
        items.append(
            twin | {"id": f"p{pair:03}-call", "tools": draw.sample([gold, *others[1:]], 10), "gold": gold}
        )
    for model in range(models):
        for lang in ("en", "ko"):
            for item in items:
                descriptions = [about[name] for name in item["tools"]]
                cell = {"model": f"model-{model + 1}", "suite": "synthetic", "lang": lang}
                yield (
                    cell
                    | item
                    | {"descriptions": descriptions, "prompt": "\n".join(descriptions)}
                    | outputs(item, draw)
                )


def outputs(item: dict[str, Any], draw: random.Random) -> dict[str, Any]:
    mass, right, wrong = draw.random(), item["gold"] or "None", draw.choice([*item["tools"], "None"])
    answer = right if draw.random() < 0.8 else wrong
    short = answer if draw.random() > mass / 2 else "The best fit is:"
    broken = item["gold"] is None and draw.random() < 0.03 + 1.4 * max(0, mass - 0.48)
    weights = {name: draw.random() ** 4 + (name == answer) for name in (*item["tools"], "None")}
    return {
        "free": f"{short}\n{answer} {' '.join(draw.choices(WORDS, k=60))}",
        "short": short,
        "constrained": wrong if broken else answer if draw.random() < 0.7 else right,
        "masked_mass": mass,
        "top_masked": mass > 0.5,
        "label_probs": {name: weight / sum(weights.values()) for name, weight in weights.items()},
        "grammar": "root ::= " + " | ".join(map(json.dumps, weights)),
    }


def measure(*arguments: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one command."""
    start = time.perf_counter()
    command = Path(sys.executable).with_name("abstain-gguf")
    process = subprocess.Popen([command, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"abstain-gguf {' '.join(arguments)} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def show(name: str, repeats: int, *arguments: str) -> None:
    wall, cpu, peak = min(measure(*arguments) for _ in range(repeats))
    print(f"{name:<40} {wall:6.2f} s wall {cpu:6.2f} s CPU {peak:6.0f} MB", flush=True)


def main() -> None:
    show("--help", 5, "--help")
    for (models, pairs, form, repeats), bare in product(CASES, (True, False)):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "rows.jsonl"
            with path.open("w", encoding="utf-8") as file:
                for row in rows(models, pairs):
                    print(json.dumps({key: row[key] for key in BARE} if bare else row), file=file)
            name = f"{4 * models * pairs:,} {'bare' if bare else 'full'} rows, {2 * models} cells, {form}"
            show(name, repeats, "report", str(path), "--format", form)


if __name__ == "__main__":
    main()
