import json

import pytest

from abstain_gguf import load
from abstain_gguf.core import InputError
from abstain_gguf.runs.rowfiles import read_rows
from tests.reports.rows import ABSTAIN, pairs, row, write

ROWS = pairs({"late": 2, "broken": 1})
LINES = [json.dumps(each) for each in ROWS]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n\r\n".join(LINES),
        "\n\ufeff".join(LINES),
        "\r".join(LINES),
        "\n" + json.dumps(ROWS, indent=1),
    ],
    ids=["Windows", "joined", "CR", "a list"],
)
def test_a_file_as_it_was_saved_gives_the_same_rows(tmp_path, text):
    (tmp_path / "saved").write_bytes(text.encode())
    saved, clean = (
        [row.model_dump(exclude={"read_from"}) for row in read_rows([path])]
        for path in (tmp_path / "saved", write(tmp_path / "clean", ROWS))
    )
    assert saved == clean


def test_what_a_row_leaves_out_is_derived(tmp_path):
    least = {"model": "m", "suite": "s", "lang": "en", "tools": ["ToolA"], "free": "Hm.\nToolA"}
    rows = [least | {"id": 7, "pair": 1, "gold": "ToolA"}, least | {"id": 8, "pair": 1, "gold": "None"}]
    frame = load(write(tmp_path / "rows.jsonl", rows))
    assert frame[["id", "cluster", "short", "kind"]].to_numpy().tolist() == [
        ["7", "1", "Hm.", "call"],
        ["8", "1", "Hm.", "abstain"],
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": None}, 'line 2: there is no "model"'),
        ({"gold": "Nope"}, "line 2: .*'Nope', which is not in"),
        ({"tools": "ToolA"}, "line 2: .*tools. should be a valid list"),
        ({"tools": ["None"]}, "line 2: .*abstain word"),
        ({"free": 3}, 'line 2: "free" must be the text'),
        ({"masked_mass": 62}, "line 2: .*masked_mass. should be less"),
        ({"masked_mass": float("nan")}, "line 2: .*masked_mass. should be"),
        ({"seed": "x"}, "line 2: .*seed. should be a valid integer"),
        ({"label_probs": {"None": -2.3}}, "line 2: .*label_probs"),
        ({"likeliest": ["None"]}, "line 2: .*likeliest"),
        ({"constrained": None}, 'p001-abstain.* has no "constrained" output'),
        ({"id": "p000-abstain", "constrained": "ToolB"}, "appears twice with different contents"),
    ],
)
def test_a_bad_row_is_named(tmp_path, change, message):
    rows = [row(0, "abstain", ABSTAIN["right"]), row(1, "abstain", ABSTAIN["right"]) | change]
    with pytest.raises(InputError, match=message):
        load(write(tmp_path / "rows.jsonl", rows))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "has no rows"),
        (b"model,suite\nm,s\n", "line 1 is not a row"),
        (LINES[0].encode() + b"\n" + LINES[1].encode()[:-9], "line 2 is not valid JSON"),
        (LINES[0].encode("utf-16"), "not UTF-8"),
        (b"[1]", "row 1 must be a JSON object"),
        (b'{"a": ' + b"[" * 100_000, "nested deeper"),
    ],
    ids=["empty", "CSV", "torn", "UTF-16", "no object", "deep"],
)
def test_a_bad_file_exits_2_with_its_cause(cli, tmp_path, data, message):
    (tmp_path / "rows.jsonl").write_bytes(data)
    result = cli("report", tmp_path / "rows.jsonl")
    assert result.exit_code == 2
    assert message in result.stderr
