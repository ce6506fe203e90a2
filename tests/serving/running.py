"""A real server in a process of its own, and what the tests say to it."""

import re
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import httpx


def tool(name, description, **properties):
    declared = {key: {"type": "string", "description": text} for key, text in properties.items()}
    schema = {"type": "object", "properties": declared, "required": list(declared)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


TOOLS = [
    tool("track_parcel", "Show where a parcel is now.", order_number="The order number."),
    tool("get_weather", "Get the weather forecast for a city.", city="The city."),
]


def user(text):
    return [{"role": "user", "content": text}]


@contextmanager
def serving(*options, **popen):
    command = [sys.executable, "-c", "from abstain_gguf.cli.main import main; main()", "serve", "--port=0"]
    with subprocess.Popen(
        [*command, *map(str, options)], stderr=subprocess.PIPE, text=True, **popen
    ) as process:
        try:
            said = ""
            while not (found := re.search(r"(http://\S+)/v1", said)):
                said += (line := process.stderr.readline())
                assert line, said
            url = found[1].replace("0.0.0.0", "127.0.0.1")
            with httpx.Client(base_url=url, timeout=300, trust_env=False) as http:
                yield SimpleNamespace(url=url, http=http, process=process, said=said)
        finally:
            process.kill()


def figure(server, name):
    return float(re.search(rf"(?m)^{re.escape(name)} (\S+)", server.http.get("/metrics").text)[1])
