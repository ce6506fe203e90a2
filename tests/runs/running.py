"""Small runs of the tiny model, in this process or in one of their own."""

import json
import subprocess
import sys

import abstain_gguf
from abstain_gguf.runs.store import find_cells

COMMAND = [sys.executable, "-c", "from abstain_gguf.cli.main import main; main()"]


def write_suite(path, count=150):
    tools = [{"name": name, "description": f"Does {name}."} for name in ("a", "ab", "c")]
    lines = (
        {"id": f"i{n}", "request": f"Job {n}", "tools": tools[n % 2 :], "gold": "c" if n % 3 else None}
        for n in range(count)
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def run(model, suite, out, **options):
    return abstain_gguf.run(model, suite=suite, out=out, **{"max_tokens": 8, "threads": 1} | options)


def arguments(model, suite, out, *more):
    words = ("run", "--model", model, "--suite", suite, "--out", out, "--max-tokens=8", "--threads=1", *more)
    return [str(word) for word in words]


def start(*args, **options):
    return subprocess.Popen([*COMMAND, *args], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def records(out):
    return {cell.folder.name: cell.records() for cell in find_cells(out)}
