"""Compile every schema of the public suites, and of any tool lists given, and have llama.cpp load each.

python -m benchmarks.public_schemas [TOOLS.json]...
"""

import sys
from pathlib import Path

from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.datasets.load import read_source
from abstain_gguf.engine.llama.grammar import Grammar
from abstain_gguf.engine.llama.model import Model
from abstain_gguf.engine.llama.schema import compile_schema
from abstain_gguf.engine.llama.vocabulary import Vocabulary
from abstain_gguf.formats.toolfiles import read_tools
from abstain_gguf.models.resolve import resolve_model

if __name__ == "__main__":
    tools = [tool for path in sys.argv[1:] for tool in read_tools([Path(path)])]
    for name in ("bfcl", "when2call", "functionchat"):
        tools += [tool for item in read_source(SuiteChoice(suite=name)).items for tool in item.tools]
    schemas = {str(tool.parameters): tool.parameters for tool in tools if tool.parameters}
    model = Model(resolve_model("smollm2-135m").path, weights=False)
    vocabulary = Vocabulary(model)
    for schema in schemas.values():
        Grammar(vocabulary, compile_schema(schema).gbnf)
    print(f"All {len(schemas):,} distinct schemas compile and load.")
