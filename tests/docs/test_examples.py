"""Every `abstain-gguf` command and Python snippet of the manual runs, in the order of its page.

Only what needs the network or a capable model has a stand-in: downloads, weights, a translator and Slurm.
"""

import csv
import json
import re
import shlex
import shutil
import sys
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from distributed import LocalCluster

import abstain_gguf
from tests.docs.test_docs import PAGES, ROOT
from tests.serving.running import serving
from tests.suites.test_translate import Translator

EXAMPLE = re.compile(r"^ *abstain-gguf ((?:.*\\\n)*.*)|^```python\n((?s:.*?))^```", re.MULTILINE)
URL = "http://localhost:8080"
# Other tests run these pages' snippets: tests/studies/test_design.py and tests/docs/test_docs.py.
SHOWN = [
    p
    for p in PAGES
    if p.name not in ("architecture.md", "python.md") and EXAMPLE.search(p.read_text("utf-8"))
]
SMALL = {"pairs": 2, "max_tokens": 4, "threads": 1}
BOUNDABLE = 80  # pairs: fewer cannot bound a rate at 5%


def local_cluster():
    addresses = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    return LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", host="127.0.0.1", **addresses
    )


class Reader:
    """Someone who follows a page, and puts their own names in place of its placeholders."""

    def __init__(self, cli, model, monkeypatch, stack):
        self.cli, self.model, self.monkeypatch = cli, str(model), monkeypatch
        self.stack, self.url = stack, URL

    def serves(self, words):
        """On a free port, until the page ends or starts another."""
        self.stack.close()
        model = self._filler(words) if self._take(words, "--model") else []
        self._take(words, "--host")  # tests stay on loopback
        self.url = self.stack.enter_context(serving(*words, *model, "--threads=1", "--max-tokens=8")).url

    def types(self, line):
        line = line.replace("\\\n", " ").replace("$SLURM_ARRAY_TASK_ID", "1").replace("/media/usb", ".")
        words = shlex.split(line, comments=True)
        source, sink = (self._take(words, sign) for sign in "<>")
        if words[0] == "serve":
            self.serves(words[1:])
            return
        if "-o" in words and "--template" not in words:  # pages give alternatives that write one file
            Path(words[words.index("-o") + 1]).unlink(missing_ok=True)
        with self._stand_ins(words):
            result = self.cli(*words, input=source and Path(source).read_bytes())
        assert result.exit_code in ((0, 3) if {"lint", "--require"} & set(words) else (0,)), (
            line,
            result.stderr,
        )
        if sink:
            Path(sink).write_bytes(result.stdout_bytes)
        if "--template" in words:
            self._translates(Path(words[words.index("-o") + 1]))

    @contextmanager
    def _stand_ins(self, words):
        if words[0] in ("run", "translate", "calibrate") and "--model" in words:
            while self._take(words, "--model"):
                pass
            words += ["--model", "tiny" if words[0] == "calibrate" and "--tools" not in words else self.model]
        if words[0] == "route" and self._take(words, "--model"):
            words += self._filler(words)
        if words[0] == "run":
            sizes = SMALL | ({"pairs": BOUNDABLE} if "examples/calibration.csv" in words else {})
            words += [f"--{key.replace('_', '-')}={value}" for key, value in sizes.items()]
            words += ["--chat-template", "native.jinja"] * any(
                ",native" in word or word == "turns" for word in words
            )
            words += [] if "--model" in words else ["--model", self.model]
        if self._take(words, "--item"):
            words += ["--item", abstain_gguf.load("results/runs").query("lang == 'ko'").id.iloc[0]]
        with (
            self.monkeypatch.context() as patch,
            (local_cluster if "--cluster" in words else nullcontext)() as dask,
        ):
            patch.setattr("abstain_gguf.cli.fetch.fetch", lambda *_: [Path(self.model)])
            if words[0] == "translate":
                patch.setattr(
                    "abstain_gguf.engine.precision.LocalEngine", lambda *_, **__: nullcontext(Translator())
                )
            if dask:
                words[words.index("--cluster") + 1] = dask.scheduler_address
            yield

    def _filler(self, words):
        """The model that fills in arguments: a real one, unless the policy is bound to the stand-in."""
        bound = (
            "policy.json" in words and json.loads(Path("policy.json").read_bytes())["decider"] != "embedded"
        )
        return ["--model", self.model if bound else "smollm2-135m"]

    @staticmethod
    def _take(words, option):
        if option not in words:
            return None
        del words[at := words.index(option)]
        return words.pop(at)

    @staticmethod
    def _translates(path):
        def reword(found):
            return found[1] + re.sub(r"(?<!\S)[A-Za-z]+(?![\w@]|[.:]\S)", r"\g<0>en", found[2])

        path.write_text(
            re.sub(r'("(?:request|description)": ")((?:\\.|[^"])*)', reword, path.read_text("utf-8")), "utf-8"
        )


@pytest.fixture(scope="module")
def earlier_runs(tiny_model, tmp_path_factory):
    """What a reader has by the time that they reach any page."""
    out = tmp_path_factory.mktemp("runs")
    conditions = ["free", "short", "constrained", "ranked"]
    abstain_gguf.run(tiny_model, out=out, lang="ko", conditions=conditions, **SMALL | {"pairs": BOUNDABLE})
    return out


@pytest.fixture
def reader(cli, tiny_model, earlier_runs, public_suites, with_models, any_policy, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "work"))
    header, *rows = csv.reader(Path("calibration.csv").read_text("utf-8").splitlines())
    with Path("cases.csv").open("w", encoding="utf-8", newline="") as file:  # enough to bound a rate at 5%
        csv.writer(file).writerows([header, *rows, *([f"Hello. {text}", *rest] for text, *rest in rows)])
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "results" / "reference", "results/reference")
    for folder in ("results/runs", "runs-a", "runs-b"):
        shutil.copytree(earlier_runs, folder)
    Path("rows.jsonl").write_bytes(cli("show", "--format=jsonl").stdout_bytes)
    Path("requests.jsonl").write_text(json.dumps({"request": "Where is my parcel?"}) + "\n")
    Path("native.jinja").write_text(
        "{{ tools | tojson if tools }}{{ messages | map(attribute='content') | join }}"
    )
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ExitStack() as stack:
        yield Reader(cli, tiny_model, monkeypatch, stack)


@pytest.mark.parametrize("page", SHOWN, ids=lambda page: page.name)
def test_the_examples_run(page, reader, tiny_model, monkeypatch):
    @contextmanager
    def slurm(**_):
        with local_cluster() as cluster:
            yield SimpleNamespace(scale=lambda jobs: None, scheduler_address=cluster.scheduler_address)

    run = partial(abstain_gguf.run, tiny_model)
    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=slurm))
    monkeypatch.setattr(abstain_gguf, "run", lambda _, **options: run(**options | SMALL))
    names = {}
    for command, snippet in EXAMPLE.findall(page.read_text("utf-8")):
        if snippet:
            exec(re.sub(r"qwen3-[\w.]+", "smollm2-135m", snippet).replace(URL, reader.url), names)
        elif "--requests decisions.csv" in command:  # the reader has been labelling their log
            shutil.copy("examples/calibration.csv", "decisions.csv")
            shutil.copy("examples/tools.json", "decisions.tools.json")
            reader.types(command)
            Path("decisions.csv").unlink()
        elif page.name == "cli.md" and command.startswith("run "):  # each command's examples stand alone
            reader.types(f"{command} --out elsewhere")
        elif page.name == "cli.md" and command.startswith("route ") and "--tools" not in command:
            reader.types(f"{command} --tools tools.json")  # the policy above is for any list
        else:
            reader.types(command)
