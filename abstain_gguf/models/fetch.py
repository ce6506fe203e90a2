"""Getting an entry's files into the cache. A file appears there only once its hash is right."""

import errno
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from abstain_gguf.core import AbstainError, whole_file
from abstain_gguf.models.cache import cache_dir, hash_file, remember_hash, remembered_hash
from abstain_gguf.models.lock import Entry, Pin
lazy from abstain_gguf.models import download
lazy from abstain_gguf.models.convert import convert


def fetch(entry: Entry, folder: Path | None = None) -> tuple[Path, ...]:
    """The entry's files, checked. What is missing is downloaded, or with `folder`, looked for there."""
    if entry.quant and _conversion_is_intact(entry.paths[0]):
        return entry.paths
    for pin in entry.files:
        if not _matches(entry.home / pin.path, pin):
            _obtain(entry, pin, folder)
    if entry.quant:
        _convert(entry, entry.quant)
    return entry.paths


def fetch_unpinned(repo: str, file: str) -> Path:
    """A file from the head of any Hugging Face repository. Once it is here, it is never updated."""
    target = cache_dir() / "hub" / repo.replace("/", "--") / file
    if target.is_file():
        return target

    print(f"Downloading {file} from {repo}", file=sys.stderr)
    revision, expected = download.latest(repo, file)
    with _cache_file(target, 0) as scratch:
        download.from_hub(repo, revision, file, scratch)
        digest = hash_file(scratch)
        if expected and digest != expected:
            raise AbstainError(_wrong_bytes(file, digest, expected))
    remember_hash(target, digest, target.stat())
    return target


def _matches(path: Path, pin: Pin) -> bool:
    return path.is_file() and path.stat().st_size == pin.size and remembered_hash(path) == pin.sha256


def _obtain(entry: Entry, pin: Pin, folder: Path | None) -> None:
    target = entry.home / pin.path
    with _cache_file(target, pin.size) as scratch:
        if folder:
            shutil.copyfile(_find(entry, pin, folder), scratch)
        else:
            _download(entry, pin, scratch)
        if (digest := hash_file(scratch)) != pin.sha256:
            raise AbstainError(_wrong_bytes(pin.path, digest, pin.sha256))
    remember_hash(target, digest, target.stat())


def _find(entry: Entry, pin: Pin, folder: Path) -> Path:
    for path in sorted(folder.rglob("*")):
        try:
            if _matches(path, pin):
                return path
        except PermissionError:
            continue
    raise AbstainError(
        f"No file under {folder} is {pin.path} of {entry.name} ({pin.size:,} bytes, sha256 {pin.sha256}). "
        f"Copy it there from {entry.repo} at revision {entry.revision}."
    )


def _download(entry: Entry, pin: Pin, scratch: Path) -> None:

    place = entry.repo, entry.revision, str(PurePosixPath(entry.folder, pin.path))
    if entry.kind != "suite" and (copy := download.in_hub_cache(*place)) and _matches(copy, pin):
        shutil.copyfile(copy, scratch)
        return
    print(f"Downloading {pin.path} of {entry.name} ({pin.size:,} bytes)", file=sys.stderr)
    try:
        (download.from_github if entry.kind == "suite" else download.from_hub)(*place, scratch)
    except download.DownloadError as error:
        raise AbstainError(
            f"{error} Or get the files on another machine and run: abstain-gguf fetch {entry.name} --from DIR"
        ) from error


def _conversion_is_intact(path: Path) -> bool:
    record = path.with_suffix(".sha256")
    return path.is_file() and record.is_file() and record.read_bytes() == remembered_hash(path).encode()


def _convert(entry: Entry, quant: str) -> None:

    print(f"Converting {entry.name} to GGUF ({quant.upper()})", file=sys.stderr)
    (target,) = entry.paths
    with _cache_file(target, entry.size) as scratch:
        convert(entry.home, scratch, entry.repo.partition("/")[2], quant)
    with _cache_file(target.with_suffix(".sha256"), 0) as scratch:
        scratch.write_bytes(remembered_hash(target).encode())


@contextmanager
def _cache_file(target: Path, size: int) -> Iterator[Path]:
    """`whole_file`, with a message for a disk that is too small, before the work if the size is known."""
    elsewhere = "set ABSTAIN_GGUF_CACHE to another folder"
    try:
        with whole_file(target) as scratch:
            if (free := shutil.disk_usage(scratch.parent).free) < size:
                raise OSError(errno.ENOSPC, f"it needs {size / 1e6:,.0f} MB, and {free / 1e6:,.0f} are free")
            yield scratch
    except OSError as error:
        remedy = "Check the folder and its permissions"
        # numpy reports a short write with no error number.
        if error.errno in (errno.ENOSPC, errno.EDQUOT, None):
            remedy = "Make room on the disk (`abstain-gguf list` shows what the cache holds)"
        raise AbstainError(
            f"Could not write {target}: {error.strerror or error}. {remedy}, or {elsewhere}."
        ) from error


def _wrong_bytes(what: str, digest: str, expected: str) -> str:
    return (
        f"{what} arrived with sha256 {digest} instead of {expected}, and was thrown away. "
        "Try again; if it happens again, a proxy or mirror is changing the file."
    )
