"""The error of `native` and `wide` at the first token, against F32 arithmetic on the same weights."""

import ctypes
import os
import tempfile
from pathlib import Path

import llama_cpp
import numpy as np

from abstain_gguf.datasets.load import load_selection
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.precision import weights_for
from abstain_gguf.models.resolve import resolve_model
from abstain_gguf.studies.options import Options
from abstain_gguf.studies.selection.runner import Selection
from tests.reference import Reference


def main():
    model = resolve_model("smollm2-135m")
    options = Options(lang="en", pairs=12, conditions="constrained")
    study, (suite,) = Selection(options), load_selection(options)
    tasks = [study.tasks(item)[0] for item in suite.items]
    with LocalEngine(model.path) as engine, tempfile.TemporaryDirectory() as folder:
        params = llama_cpp.llama_model_quantize_default_params()
        params.ftype, params.allow_requantize = llama_cpp.LLAMA_FTYPE_ALL_F32, True
        exact = Path(folder, "f32.gguf")
        llama_cpp.llama_model_quantize(os.fsencode(model.path), os.fsencode(exact), ctypes.byref(params))
        found = {}
        for name, path in {"f32": exact, "native": model.path, "wide": weights_for(model, "wide")}.items():
            reference = Reference(path)
            scores, masses = [], []
            for task in tasks:
                scores.append(reference.start(engine.render(task.chat)))
                grammar = llama_cpp.llama_sampler_init_grammar(
                    reference.vocab, task.grammar.encode(), b"root"
                )
                masses.append(np.exp(scores[-1][~reference.allowed(grammar)]).sum())
            found[name] = np.array(scores), np.array(masses)
    truth, true_masses = found.pop("f32")
    for name, (scores, masses) in found.items():
        divergence = (np.exp(truth) * (truth - scores)).sum(axis=1).mean()
        print(f"{name}: mean KL {divergence:.5f}, worst mass error {abs(masses - true_masses).max():.4f}")


if __name__ == "__main__":
    main()
