"""The cores and memory that this process may really use, container limits included."""

import os
from pathlib import Path

import psutil


def usable_cores() -> int:
    """Physical cores. llama.cpp's threads spin while they wait, so one too many is very slow."""
    counts = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        counts.append(len(os.sched_getaffinity(0)))
    if len(quota := _cgroup("cpu.max")) == 2:
        counts.append(quota[0] // quota[1])
    return max(1, min(counts))


def total_memory() -> int:
    """Bytes of memory."""
    return min([psutil.virtual_memory().total, *_cgroup("memory.max")])


def free_memory() -> int:
    """Bytes that can be used without pushing other programs out."""
    return min(psutil.virtual_memory().available, total_memory())


def _cgroup(name: str) -> list[int]:
    try:
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    except OSError, ValueError:  # not Linux, or "max"
        return []
