"""Downloads, through huggingface-hub's client, which shows progress and resumes a broken connection.

Nothing here is trusted yet: the caller checks each file's hash before it keeps it.
"""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HFValidationError, OfflineModeIsEnabled
from huggingface_hub.file_download import http_get

from abstain_gguf.core import AbstainError, InputError

GITHUB = "https://raw.githubusercontent.com"
# Some mirrors advise a timeout of decades. That overflows epoll whenever a connection is not made at once.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


class DownloadError(AbstainError):
    """The server or the network failed, so a copy from elsewhere would help."""


def in_hub_cache(repo: str, revision: str, path: str) -> Path | None:
    """The copy that another program has already downloaded, if there is one."""
    found = try_to_load_from_cache(repo, path, revision=revision)
    return Path(found) if isinstance(found, str) else None


def latest(repo: str, path: str) -> tuple[str, str | None]:
    """The commit at the head of a repository, and the sha256 of a file there if the hub gives one."""
    with _explained(f"{constants.ENDPOINT}/{repo}/resolve/main/{path}"):
        about = get_hf_file_metadata(
            hf_hub_url(repo, path), timeout=constants.HF_HUB_ETAG_TIMEOUT, retry_on_errors=True
        )
    # A small file's tag is its git hash, and Xet has a hash of its own that looks like a sha256.
    xet = about.xet_file_data and about.xet_file_data.file_hash
    is_sha256 = re.fullmatch("[0-9a-f]{64}", about.etag or "") and about.etag != xet
    return about.commit_hash or "main", about.etag if is_sha256 else None


def from_hub(repo: str, revision: str, path: str, target: Path) -> None:
    """Download a file to `target`."""
    # Not into a cache: other programs share the usual one, and any holds Xet files as read-only blobs.
    with TemporaryDirectory(prefix=".", suffix=".partial", dir=target.parent) as scratch:
        with _explained(f"{constants.ENDPOINT}/{repo}/resolve/{revision}/{path}"):
            file = hf_hub_download(repo, path, revision=revision, local_dir=scratch, cache_dir=scratch)
        Path(file).replace(target)


def from_github(repo: str, revision: str, path: str, target: Path) -> None:
    """Download a file to `target`. No Hugging Face token is sent."""
    url = f"{GITHUB}/{repo}/{revision}/{path}"
    with _explained(url), target.open("wb") as file:
        http_get(url, file, displayed_filename=Path(path).name)


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except HFValidationError as error:
        raise InputError(f"That is not a Hugging Face repository's name. {error}") from error
    # The client lets through the errors of whichever HTTP library and transfer backend it uses.
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
            raise
        raise DownloadError(_reason(error, url)) from error


def _reason(error: BaseException, url: str) -> str:
    # The client reports a refusal and a dead network as the same error; its cause tells them apart.
    while not hasattr(error, "response") and not hasattr(error, "_request") and error.__cause__:
        error = error.__cause__
    if isinstance(error, OfflineModeIsEnabled):
        return f"HF_HUB_OFFLINE is set, so {url} was not downloaded. Unset it and try again."
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return (
            f"The server refused {url} (HTTP {status}). A proxy may be blocking it, "
            "or the repository may be private, gated or misspelt (`hf auth login` signs you in)."
        )
    if status == 404:
        return f"The server has no {url} (HTTP 404). Check the name."
    if status:
        return f"The server could not serve {url} (HTTP {status}). Try again later."
    detail = str(error).partition("\n")[0] or type(error).__name__
    return f"Could not download {url} ({detail}). Check the network and any proxy, then try again."
