"""Nothing lost, and nothing mixed."""

import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import abstain_gguf
from abstain_gguf.core import Conversation, InputError
from abstain_gguf.datasets.load import READERS
from abstain_gguf.datasets.suites.builtin import read_builtin
from abstain_gguf.engine.precision import Precision
from abstain_gguf.runs import plan
from abstain_gguf.runs.records import Record, RecordWriter, read_records
from tests.random_models import CHATML, Shape, write_model
from tests.runs.running import arguments, records, run, write_suite

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return write_suite(tmp_path_factory.mktemp("suite") / "jobs.jsonl")


@pytest.fixture(scope="module")
def unbroken(tiny_model, suite, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    run(tiny_model, suite, out)
    return out


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "runs")


def test_a_record_file_cut_at_any_byte_keeps_its_whole_lines(tmp_path):
    written = [Record(f"i{n}", "cell", "cpu", [{"free": "한글\n\u2028}"}]) for n in range(3)]
    RecordWriter(tmp_path).append(written)
    (path,) = tmp_path.glob("records-*")
    data = path.read_bytes()
    for size in range(len(data) + 1):
        path.write_bytes(data[:size])
        assert list(read_records(tmp_path).values()) == written[: data[:size].count(b"\n")]


def test_a_resumed_run_equals_an_unbroken_one(tiny_model, suite, unbroken, copy):
    data = next(copy.glob("*/records-*")).read_bytes()
    for size in random.Random(0).sample(range(len(data)), 3):
        for path in copy.glob("*/records-*"):
            path.write_bytes(data[:size])
        run(tiny_model, suite, copy)
        assert records(copy) == records(unbroken)


def test_a_finished_run_writes_nothing_more(tiny_model, suite, copy):
    before = sorted(copy.rglob("*"))
    run(tiny_model, suite, copy)
    assert sorted(copy.rglob("*")) == before


def test_shards_merge_by_copying(tiny_model, suite, unbroken, tmp_path):
    for shard in (1, 2):
        run(tiny_model, suite, tmp_path / str(shard), shard=f"{shard}/2")
        assert len(abstain_gguf.load(tmp_path / str(shard))) == (100, 50)[shard - 1]
        shutil.copytree(tmp_path / str(shard), tmp_path / "merged", dirs_exist_ok=True)
    assert records(tmp_path / "merged") == records(unbroken)


def test_a_conflict_names_both_places(copy, cli):
    (folder,) = copy.iterdir()
    record = read_records(folder)["i7"]
    RecordWriter(folder).append([replace(record, outputs=[record.outputs[0] | {"free": "other"}])])
    result = cli("report", copy)
    assert result.exit_code == 2
    assert "item i7" in result.stderr
    assert all(path.name in result.stderr for path in folder.glob("records-*"))


def test_a_changed_byte_names_the_file_and_line(copy):
    (path,) = copy.glob("*/records-*")
    lines = path.read_bytes().split(b"\n")
    lines[2] = lines[2].replace(b"Job", b"Jab")
    path.write_bytes(b"\n".join(lines))
    with pytest.raises(InputError, match=f"{path.name}, line 3 is damaged"):
        abstain_gguf.load(copy)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("manifest.json", '"format": 1', '"format": 2', "format 2"),
        ("manifest.json", '"max_tokens": 8', '"max_tokens": 9', "was changed"),
        ("manifest.json", "{", "[", "damaged"),
        ("items.jsonl", "Job 1", "Job one", "was changed"),
    ],
)
def test_a_changed_cell_is_refused(tiny_model, suite, copy, cli, file, old, new, message):
    (path,) = copy.glob(f"*/{file}")
    path.write_text(path.read_text().replace(old, new))
    for command in (["report", copy], arguments(tiny_model, suite, copy)):
        result = cli(*command)
        assert result.exit_code == 2
        assert message in result.stderr
        assert file in result.stderr


def test_changed_settings_and_files_make_cells_of_their_own(tmp_path):
    model, suite = write_model(tmp_path / "m.gguf"), write_suite(tmp_path / "s.jsonl", 2)
    (tmp_path / "t.jinja").write_text(CHATML + " ")
    (tmp_path / "p.txt").write_text("{tools} {request} or {abstain_word}")
    changes = [
        {},
        {"max_tokens": 9},
        {"temperature": 1},
        {"temperature": 1, "seeds": 2},
        {"conditions": "free"},
        {"precision": "wide", "max_tokens": 7},
        {"precision": "native", "max_tokens": 7},
        {"abstain_word": "NO"},
        {"prompt": tmp_path / "p.txt"},
        {"chat_template": tmp_path / "t.jinja"},
    ]
    folders = [run(model, suite, tmp_path / "out", **change)[0] for change in changes]
    folders += run(write_model(model, shape=Shape(layers=1)), suite, tmp_path / "out")
    folders += run(model, write_suite(suite, 3), tmp_path / "out")
    assert len(set(folders)) == len(changes) + 2


def test_auto_precision_stays_fixed_on_resume(tmp_path, monkeypatch):
    model, suite = write_model(tmp_path / "q8.gguf", q8=True), write_suite(tmp_path / "s.jsonl", 2)
    for choice in (Precision.WIDE, Precision.AS_STORED):
        monkeypatch.setattr(plan, "faster_precision", lambda *_, choice=choice, **__: choice)
        run(model, suite, tmp_path / "out")
    assert abstain_gguf.load(tmp_path / "out")["precision"].tolist() == ["wide", "wide"]


def test_no_absolute_path_is_stored(unbroken, tiny_model):
    stored = "".join(path.read_text("utf-8") for path in unbroken.glob("*/*"))
    assert "Job 149" in stored
    assert str(tiny_model.parents[1]) not in stored


def test_a_stored_run_of_format_1_opens_whole():
    report = abstain_gguf.analyze(abstain_gguf.load(FORMAT_1))
    assert [cell["abstain"]["n"] + cell["call"]["n"] for cell in report["cells"]] == [4]
    assert len(report["arguments"]) == 1
    for path in FORMAT_1.glob("*/records-*"):
        frame = abstain_gguf.load(path.parent).set_index("id")
        for record in map(json.loads, path.read_bytes().splitlines()):
            (outputs,) = record["outputs"]
            assert {key: frame.loc[record["id"], key] for key in outputs} == outputs


def test_a_run_of_a_built_in_suite_resumes_after_the_suite_is_reworded(
    tiny_model, tmp_path, monkeypatch, cli
):
    words = arguments(tiny_model, "builtin", tmp_path, "--lang=ko", "--pairs=40", "--conditions=constrained")
    with monkeypatch.context() as earlier:
        source = read_builtin("builtin")
        items = tuple(replace(item, conversation=Conversation(f"옛 {item.request}")) for item in source.items)
        earlier.setitem(READERS, "builtin", lambda: replace(source, items=items))
        cli(*words, "--shard=1/2")
    assert len(abstain_gguf.load(tmp_path)) == 40
    assert "earlier wording" in cli(*words).stderr
    frame = abstain_gguf.load(tmp_path)
    assert len(frame) == 80
    assert all("옛 " in prompt for prompt in frame["prompt"])


@pytest.mark.parametrize("stored", sorted(FORMAT_1.iterdir()), ids=lambda path: path.name)
def test_an_unfinished_run_of_format_1_resumes(stored, tiny_model, tmp_path, monkeypatch):
    folder = shutil.copytree(stored, tmp_path / stored.name)
    (path,) = folder.glob("records-*")
    path.write_bytes(path.read_bytes().splitlines(keepends=True)[0])
    manifest = json.loads((folder / "manifest.json").read_bytes())
    monkeypatch.setattr("abstain_gguf.models.resolve.remembered_hash", lambda _: manifest["model"]["sha256"])
    options = manifest["decoding"] | {key: manifest[key] for key in ("study", "lang", "precision")}
    assert abstain_gguf.run(tiny_model, pairs=manifest["items"] // 2, out=tmp_path, **options) == [folder]
    assert list(abstain_gguf.load(folder)["prompt"]) == list(abstain_gguf.load(stored)["prompt"])
