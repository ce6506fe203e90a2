"""Real processes, stopped and starved."""

import multiprocessing
import os
import random
import resource
import signal
import subprocess
import sys
import time

import pytest
lazy from distributed import Client

from abstain_gguf.runs.store import find_cells
from tests.random_models import Shape, write_model
from tests.runs.running import arguments, records, run, start, write_suite


@pytest.fixture
def job(tiny_model, tmp_path):
    """A model and suite, and the records of an unbroken run."""
    suite = write_suite(tmp_path / "jobs.jsonl")
    run(tiny_model, suite, tmp_path / "unbroken")
    return tiny_model, suite, records(tmp_path / "unbroken")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_kill_9_at_fifty_random_moments(job, tmp_path):
    model, suite, expected = job
    # Forked from a server that has done the imports, so that the kills land in the work.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        ["abstain_gguf.runs.execute", "abstain_gguf.datasets.load", run.__module__]
    )

    def attempt(out, seconds):
        process = processes.Process(target=run, args=(model, suite, out))
        process.start()
        began = time.monotonic()
        process.join(seconds)
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        return process.exitcode != 0, time.monotonic() - began

    _, whole = attempt(tmp_path / "timed", None)
    rng, kills, folder = random.Random(0), 0, 0
    while kills < 50:
        killed, _ = attempt(tmp_path / str(folder), rng.uniform(0, 0.55 * whole))
        kills += killed
        folder += not killed
    attempt(tmp_path / str(folder), None)
    assert all(records(tmp_path / str(number)) == expected for number in range(folder + 1))


def test_two_runs_on_one_folder(job, tmp_path):
    model, suite, expected = job
    both = [start(*arguments(model, suite, tmp_path / "out")) for _ in range(2)]
    assert all(process.communicate()[0] and process.returncode == 0 for process in both)
    assert records(tmp_path / "out") == expected


def test_a_full_disk_keeps_what_was_finished(job, tmp_path):
    model, suite, expected = job
    limit = next((tmp_path / "unbroken").glob("*/records-*")).stat().st_size // 2
    process = start(
        *arguments(model, suite, tmp_path / "out"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    message = process.communicate()[1].decode()
    assert process.returncode == 1
    assert "Make room, and run the same command again" in message
    assert 50 <= find_cells(tmp_path / "out")[0].done() < 150
    run(model, suite, tmp_path / "out")
    assert records(tmp_path / "out") == expected


def test_ctrl_c_says_how_to_resume(tmp_path):
    model = write_model(tmp_path / "slow.gguf", shape=Shape(8, 1024, 16, 8, 128, 3072), q8=True)
    suite, out = write_suite(tmp_path / "jobs.jsonl"), tmp_path / "out"
    process = start(
        *arguments(model, suite, out, "--precision", "native"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: any(out.glob("*/manifest.json")))
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    message = process.communicate()[1].decode()
    assert process.returncode == 130
    assert "same command again to resume" in message
    assert "Traceback" not in message


def test_spaces_and_hangul_in_paths_under_an_ascii_locale(tmp_path):
    folder = tmp_path / "내 폴더"
    folder.mkdir()
    model, out = write_model(folder / "작은 모델.gguf"), folder / "결과 1"
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    words = arguments(model, "builtin", out, "--lang", "ko", "--pairs", 1)
    for environment in (ascii_only, os.environ):
        process = start(*words, env=environment)
        output, message = process.communicate()
        assert process.returncode == 0, message
        assert "작은 모델" in output.decode()
    assert len(find_cells(out)) == 1


def test_a_cluster_survives_the_loss_of_a_worker(tiny_model, tmp_path):
    suite, out = write_suite(tmp_path / "jobs.jsonl", 200), tmp_path / "out"
    options = {"max_tokens": 24, "temperature": 1, "seeds": 2}
    run(tiny_model, suite, tmp_path / "unbroken", **options)
    where, local = tmp_path / "scheduler.json", ("--host", "127.0.0.1", "--no-dashboard")
    shared = (*local, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", where)

    def dask(*words):
        command = [sys.executable, "-m", "dask", *words, *shared]
        return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)

    servers = [dask("scheduler", "--port", "0")]
    servers += [dask("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
    try:
        with Client(scheduler_file=str(where), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
            process = start(*arguments(tiny_model, suite, out, "--cluster", client.scheduler.address, *flags))
            wait_for(lambda: all(client.processing().values()))
            servers[1].kill()
            message = process.communicate(timeout=120)[1]
        assert process.returncode == 0, message
    finally:
        for server in servers:
            server.kill()
            server.wait()
    assert records(out) == records(tmp_path / "unbroken")
