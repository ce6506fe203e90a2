"""Time `report` and `--help` on synthetic rows that are as bulky as real ones.

python benchmarks/report_speed.py [--keep DIR]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

VERBS = ["book", "check", "order", "track", "find", "cancel", "send", "play", "pay", "share"]
NOUNS = ["table", "parcel", "flight", "song", "bill", "note", "room", "ride", "meal", "gift"]
WORDS = [*VERBS, *NOUNS]
NAMES = [f"{verb}_{noun}{ending}" for verb in VERBS for noun in NOUNS for ending in ("", "s")]
# Each case: its name, the models and pairs in each of two languages, the format, and the repeats.
CASES = (
    ("2,400 rows in 6 cells", 3, 200, "terminal", 3),
    ("2,400 rows in 6 cells", 3, 200, "html", 1),
    ("100,000 rows in 10 cells", 5, 5000, "terminal", 1),
    ("100,000 rows in 250 cells", 125, 200, "terminal", 1),
)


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
    print(f"{name:<38} {wall:6.2f} s wall {cpu:6.2f} s CPU {peak:6.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="write the row files here, and leave them")
    kept = parser.parse_args().keep
    show("--help", 5, "--help")
    with tempfile.TemporaryDirectory() as scratch:
        for name, models, pairs, form, repeats in CASES:
            path = (kept or Path(scratch)) / f"rows-{models}x{pairs}.jsonl"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("w", encoding="utf-8") as file:
                    file.writelines(json.dumps(row) + "\n" for row in rows(models, pairs))
            show(f"{name}, {form}", repeats, "report", str(path), "--format", form)


if __name__ == "__main__":
    main()
