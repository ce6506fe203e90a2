#!/usr/bin/env bash
# Installs a built wheel, and then the git URL, into new environments outside the checkout,
# and runs the main job in each. llama.cpp is copied from .venv, not compiled again.
set -euo pipefail
checkout=$PWD
python=$checkout/.venv/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$python" -m pip wheel -q --no-deps -w "$work" .
compiled=$("$python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
cd "$work"
for source in "$work"/*.whl "git+file://${checkout// /%20}"; do
    rm -rf env results
    "$python" -m venv env
    cp -R "$compiled"/llama_cpp* "$(env/bin/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')"
    env/bin/pip install -q --no-compile "$source"
    env/bin/abstain-gguf --version
    env/bin/abstain-gguf fetch smollm2-135m
    for study in selection arguments; do
        env/bin/abstain-gguf run --model smollm2-135m --study $study --lang ko --pairs 1 --max-tokens 8 >/dev/null
    done
    env/bin/abstain-gguf report --format html -o report.html
    grep -q smollm2-135m report.html
    echo "The main job runs from $source"
done
