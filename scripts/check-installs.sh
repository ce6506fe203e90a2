#!/usr/bin/env bash
# Installs a built wheel, and then the git URL, into new environments outside the checkout,
# and runs the studies and the server in each. llama.cpp is copied from .venv, not compiled again.
set -euo pipefail
checkout=$PWD
python=$checkout/.venv/bin/python
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$work"' EXIT
"$python" -m pip wheel -q --no-deps -w "$work" .
compiled=$("$python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
cd "$work"
for source in "$work"/*.whl "git+file://${checkout// /%20}"; do
    rm -rf env results serve.log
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
    env/bin/abstain-gguf serve --model smollm2-135m --lang en --port 0 2>serve.log &
    until url=$(grep -o 'http://[^ ]*/v1' serve.log); do
        kill -0 $! || { cat serve.log >&2; exit 1; }
        sleep 0.2
    done
    env/bin/python - "$url/chat/completions" <<'PYTHON'
import json, sys, urllib.request

tool = {"name": "lock_door", "description": "Lock the front door."}
body = {"messages": [{"role": "user", "content": "Lock the front door."}], "tools": [tool]}
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
assert json.load(opener.open(sys.argv[1], json.dumps(body).encode()))["abstain"]["outcome"] == "call"
PYTHON
    kill $!
    wait $!
    echo "The studies and the server run from $source"
done
