"""A mistyped key or option is an error that suggests the right one."""

from pathlib import Path

import pytest
from pydantic import BaseModel
from pydantic.dataclasses import dataclass

import abstain_gguf
from abstain_gguf.core import InputError
from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.formats.validation import validated

FAULTS = Path(__file__).parents[1] / "cases/faults"
TOOLS = Path(__file__).parents[2] / "examples/tools.json"


@dataclass(config={"extra": "forbid"})
class Model:
    sha256: str


class Policy(BaseModel, extra="forbid"):
    threshold: float
    models: list[Model] | None = None


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ({"treshold": 1}, '"treshold" is unknown. Did you mean "threshold"'),
        ({"threshold": 1, "models": [{"sha": "a"}]}, '"models.0.sha" is unknown. Did you mean "sha256"'),
        ({"threshold": 1, "x": 1}, "The keys are threshold, models"),
    ],
)
def test_a_record(value, said):
    with pytest.raises(InputError, match=said):
        validated(Policy, value, "policy.json")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--suite", FAULTS / "misspelt-keys.jsonl"], "'acept' is unknown. Did you mean 'accept'"),
        (["--tools", TOOLS, "--requests", FAULTS / "stray-quotes.tsv"], "line 2 opens a quote"),
    ],
)
def test_a_file_is_refused_before_any_model_loads(cli, tiny_model, options, said):
    result = cli("run", "--model", tiny_model, "--dry-run", *options)
    assert (result.exit_code, said in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"tools": TOOLS, "requests": ["Hi", "Rain?"]}, "--requests should be the path of one file"),
        ({"tools": TOOLS, "requests": [{"request": "Hi"}]}, "--requests should be the path of one file"),
        ({"tools": [{"name": "a"}]}, "--tools.0 should be a path"),
        ({"max_token": 3}, "Did you mean --max-tokens"),
    ],
)
def test_the_keywords_of_run(options, said):
    with pytest.raises(InputError, match=said):
        abstain_gguf.run("smollm2-135m", **options)


def test_a_list_of_one_file_is_that_file():
    assert SuiteChoice(requests=["cases.csv"]).requests == Path("cases.csv")
