"""The user's cache folder, and file hashes that are computed only once."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from abstain_gguf.core import whole_file, write_text

# A smaller file is hashed in about the time it takes to look its hash up.
_WORTH_REMEMBERING = 16 * 2**20


def cache_dir() -> Path:
    """Where models, suites and translations are kept. ABSTAIN_GGUF_CACHE overrides it."""
    chosen = os.environ.get("ABSTAIN_GGUF_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("abstain-gguf")


def cache_usage() -> dict[str, int]:
    """The bytes in each part of the cache, largest first. `*.partial` is what killed processes left."""
    root = cache_dir()
    usage: Counter[str] = Counter()
    for path in root.rglob("*"):
        with suppress(FileNotFoundError):  # another process may be fetching
            if path.is_file() and not path.is_symlink():
                parts = path.relative_to(root).parts
                unfinished = any(part.endswith(".partial") for part in parts)
                shown = parts[:1] if parts[0] == "hashes" else parts[:2]
                usage["**/.*.partial" if unfinished else "/".join(shown)] += path.stat().st_size
    return dict(usage.most_common())


def hash_file(path: Path) -> str:
    """The sha256 of the bytes that are there now."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered_hash(path: Path) -> str:
    """The file's sha256, read again only after the file has been written to or replaced."""
    status = path.stat()
    if status.st_size < _WORTH_REMEMBERING:
        return hash_file(path)
    with suppress(OSError, ValueError):
        stamp, digest = _memo(path).read_text(encoding="ascii").split()
        if stamp == _stamp(status):
            return digest
    digest = hash_file(path)
    remember_hash(path, digest, status)
    return digest


def remember_hash(path: Path, digest: str, status: os.stat_result) -> None:
    """Note the hash that the file had when `status` was taken."""
    if status.st_size >= _WORTH_REMEMBERING:
        with suppress(OSError):  # a read-only cache costs time, not the run
            write_text(_memo(path), f"{_stamp(status)} {digest}\n")


def remember_location(digest: str, path: Path) -> None:
    """Note where a model is, so that a policy, which holds no absolute path, finds it again here."""
    if last_location(digest) != path:
        with suppress(OSError), whole_file(_location_note(digest)) as scratch:
            scratch.write_bytes(os.fsencode(path))


def last_location(digest: str) -> Path | None:
    """Where a model with this hash was last used."""
    try:
        return Path(os.fsdecode(_location_note(digest).read_bytes()))
    except OSError, ValueError:
        return None


def _location_note(digest: str) -> Path:
    return cache_dir() / "locations" / Path(digest).name


def _memo(path: Path) -> Path:
    return cache_dir() / "hashes" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]


def _stamp(status: os.stat_result) -> str:
    # `cp -p` and rsync put the old mtime on new bytes; nothing can set the ctime.
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def found_once(kind: str, about: object, find: Callable[[], bool]) -> bool:
    """The answer to a slow question, kept for as long as what it is `about` stays the same."""
    note = cache_dir() / kind / hashlib.sha256(repr(about).encode()).hexdigest()[:32]
    with suppress(OSError):
        return note.read_bytes() == b"True"
    answer = find()
    with suppress(OSError):
        write_text(note, str(answer))
    return answer
