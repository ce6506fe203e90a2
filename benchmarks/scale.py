"""`calibrate` and `route` on 1,000 tools and 100,000 examples: `python -m benchmarks.scale`."""

import csv
import json
import random
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.report_speed import show

VERBS = "find cancel renew rate share print move price insure return".split()  # noqa: SIM905
KINDS = "red old small spare rented shared broken foreign wooden urgent".split()  # noqa: SIM905
THINGS = "boat ticket lamp visa piano locker tent ladder permit bicycle".split()  # noqa: SIM905
LEADS = ("", "please ", "can you ", "I want to ", "help me ")


def main() -> None:
    draw, tools = random.Random(0), list(product(VERBS, KINDS, THINGS))

    def request(words):
        return f"{draw.choice(LEADS)}{' '.join(words)} {draw.randrange(1000)}", "_".join(words)

    strays = [(f"who wrote poem {number}", "none") for number in range(100)]
    tables = {"examples": map(request, tools * 100), "requests": [*map(request, tools[::5]), *strays]}
    with tempfile.TemporaryDirectory() as folder:
        (listed := Path(folder, "tools.json")).write_text(
            json.dumps([{"name": "_".join(it)} for it in tools])
        )
        options = [f"--tools={listed}", "-o", policy := f"{folder}/policy.json"]
        for name, rows in tables.items():
            with Path(folder, f"{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([("request", "tool"), *rows])
            options.append(f"--{name}={file.name}")
        show("calibrate", 1, "calibrate", *options)
        show("route", 1, "route", policy, "please renew my old visa")


if __name__ == "__main__":
    main()
