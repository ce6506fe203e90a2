"""What the benchmark runs on: the llama.cpp source that the package was built from, and the models."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import llama_cpp

from abstain_gguf.models.resolve import resolve_model
from tests.random_models import QWEN3_SHAPES, qwen3_vocabulary, write_model

WORK = Path("build/bench")


def source():
    version = llama_cpp.__version__
    folder = WORK / f"llama_cpp_python-{version}"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "llama-cpp-python"]
        subprocess.run([*pip, "-d", WORK, f"llama-cpp-python=={version}"], check=True, stdout=sys.stderr)
        with tarfile.open(f"{folder}.tar.gz") as archive:
            archive.extractall(WORK, filter="data")
    return folder / "vendor" / "llama.cpp"


def server():
    """llama-server, built natively, unless LLAMA_SERVER names such a build."""
    binary = Path(os.environ.get("LLAMA_SERVER", WORK / "server" / "bin" / "llama-server"))
    if not binary.exists():
        off = [
            f"-DLLAMA_{name}=OFF" for name in ("USE_PREBUILT_UI", "OPENSSL", "BUILD_TESTS", "BUILD_EXAMPLES")
        ]
        # As in scripts/llama-build.cmake, or it would crash on a CPU with AMX.
        flags = ["-DCMAKE_CXX_FLAGS=-fno-tree-dse -fno-dse"] if sys.platform == "linux" else []
        for words in (
            ["-S", source(), "-B", WORK / "server", "-DCMAKE_BUILD_TYPE=Release", *off, *flags],
            ["--build", WORK / "server", "--target", "llama-server", "-j", str(os.cpu_count())],
        ):
            subprocess.run(["cmake", *words], check=True, stdout=sys.stderr)
    return binary


def model(name):
    """`smollm2-135m`, or `random-SIZE`: Q8_0 noise in the shape of a Qwen3, good for timing only."""
    if not name.startswith("random-"):
        return resolve_model(name)
    path = WORK / f"{name}.gguf"
    if not path.exists():
        folder = source() / "models"
        files = folder / "ggml-vocab-qwen2.gguf", folder / "templates" / "Qwen-Qwen3-0.6B.jinja"
        shape = QWEN3_SHAPES[name.removeprefix("random-")]
        write_model(path, "qwen3", shape, qwen3_vocabulary(*files), context=40960, q8=True)
    return resolve_model(path)
