"""Writing a file so that it is either whole or absent, and finding the package's own."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from string import Template

_PACKAGE = Path(__file__).parents[1]


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block succeeds."""
    if path.exists() and not path.is_file():  # a pipe or /dev/stdout is written to, never replaced
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if replaces := target.exists():
            scratch.touch(0o600)  # the old file may be private, so nobody may read the new one meanwhile
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if replaces:
            _copy_permissions(target, scratch)
        scratch.replace(target)
    except OSError as error:
        if error.errno and str(error.filename or scratch) == str(scratch):  # a name the user never gave
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):  # for the same reason that it could not be made
            scratch.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    """The owner and group where that is allowed, the mode, and any access list."""
    with suppress(FileNotFoundError):  # another process has removed it
        status = old.stat()
        for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
            with suppress(PermissionError):
                os.chown(new, owner, status.st_gid)
        shutil.copystat(old, new)
        os.utime(new)


def write_text(path: Path, text: str) -> None:
    """Replace `path` with `text`, as UTF-8."""
    with whole_file(path) as scratch:
        scratch.write_bytes(text.encode())


def bundled(name: str) -> Path:
    """The path of `models.lock` or of a file under `grammars/`, in a wheel or in a checkout."""
    inside = _PACKAGE / "_bundled"
    return (inside if inside.is_dir() else _PACKAGE.parent) / name


@cache
def grammar_template(name: str) -> Template:
    """The GBNF template `grammars/NAME.gbnf`."""
    return Template(bundled(f"grammars/{name}.gbnf").read_text(encoding="utf-8"))
