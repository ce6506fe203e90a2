"""`auto` widens only where this CPU's kernels are quicker for it."""

import pytest

from abstain_gguf.engine import precision
from abstain_gguf.engine.llama.race import batch_seconds


@pytest.mark.parametrize("kind", ["Q8_0", "BF16"])
def test_the_timed_layer_runs(kind):
    assert batch_seconds(kind) > 0


@pytest.mark.parametrize(("wide", "chosen"), [(0.5, "wide"), (0.95, "native"), (2, "native")])
def test_the_choice_follows_the_timing_and_is_made_once(smollm2, tmp_path, monkeypatch, wide, chosen):
    monkeypatch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path))
    monkeypatch.setattr(precision, "batch_seconds", {"Q8_0": 1, "BF16": wide}.pop)
    assert [precision.precision_for(smollm2, 0) for _ in range(2)] == [chosen] * 2
