import json
from pathlib import Path

import pytest

from tests.reports.rows import analysed, paper_rows, write


@pytest.fixture(scope="session")
def paper():
    """The report of rows that are built to match the paper's figures."""
    return analysed(paper_rows())


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A file of rows in which the model echoes each awkward request, and the enum picks each awkward name."""
    lines = (
        (Path(__file__).parents[1] / "cases" / "awkward-suite.jsonl").read_text("utf-8").strip().split("\n")
    )
    rows = [
        {
            "model": "<i>[red]$a$ 모델\x1b[2J",
            "suite": "[x](javascript:alert(1))",
            "lang": "ko",
            "id": f"item-{at}",
            **item,
            "free": item["request"],
            "constrained": item["gold"] or ("None" if at % 2 else item["tools"][at % 7]["name"]),
            "masked_mass": at / 10,
            "prompt": item["request"],
            "notes": ["</script><img src=x onerror=alert(1)> | `<b>`"],
        }
        for at, item in enumerate(map(json.loads, lines))
    ]
    return write(tmp_path_factory.mktemp("awkward") / "rows.jsonl", rows)
