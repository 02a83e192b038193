"""Fetching one file, with pooch: progress, retries, and a move into place only once the file is verified."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

from boundlab.data import limits
from boundlab.data.catalogue import Remote
from boundlab.data.readers.signatures import refuse_stand_in
from boundlab.data.readers.text import check_file, unpacked
from boundlab.errors import InputError

#: Names an address or folder that is laid out like a study's data/ folder, and is used in place of the origin.
MIRROR = "BOUNDLAB_MIRROR"
RETRIES = 2
TIMEOUT_SECONDS = 30
_CERTIFICATES = (
    "If your network has an authority of its own, name its certificate in REQUESTS_CA_BUNDLE. From Python 3.13 "
    "on, stricter checks also refuse some public authorities that a browser, curl or Python 3.12 accepts"
)


class _FinalError(Exception):
    """A failure that trying again cannot mend. pooch retries a `ValueError`, which `InputError` is."""


class _Capped:
    """A file that takes no more than the limit. A server need not announce its size, nor keep to it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.flush = file, file.flush

    def write(self, chunk: bytes) -> None:
        _check_size(self._file.tell() + len(chunk))
        self._file.write(chunk)


def _check_size(size: int) -> None:
    if size > limits.MAX_DOWNLOAD:
        raise _FinalError(
            f"the file is larger than the limit of {limits.MAX_DOWNLOAD:,} bytes for a download"
        )


def _check_announced(response: Any, **_: Any) -> None:
    if (length := response.headers.get("content-length", "")).isdigit():
        _check_size(int(length))


def _from_server(url: str, draft: Path) -> None:
    import pooch
    import requests

    hooks = {"response": _check_announced}
    downloader = pooch.HTTPDownloader(sys.stderr.isatty(), 2**16, timeout=TIMEOUT_SECONDS, hooks=hooks)
    try:
        with draft.open("wb") as file:
            downloader(url, _Capped(file), None)
    except requests.exceptions.SSLError as error:
        if refusal := re.search(r"certificate verify failed: ([^(]*?)\s*\(_ssl", str(error)):
            raise _FinalError(
                f"the server's certificate was not accepted ({refusal[1]}). {_CERTIFICATES}"
            ) from None
        raise
    except requests.HTTPError as error:
        status = error.response.status_code  # type: ignore[union-attr]
        if status < 500 and status not in (408, 429):
            raise _FinalError(f"the server answered {status}") from None
        raise


def download(remote: Remote, folder: Path, name: str) -> None:
    """Make the file `name` under `folder` from the mirror if one is set, else an installed copy, else its address."""
    import requests

    mirror = os.environ.get(MIRROR, "").rstrip("/")
    origin = remote.installed if remote.installed and Path(remote.installed).is_file() else remote.url
    if mirror:
        origin = f"{mirror}/{quote(name) if _is_address(mirror) else name}"

    def transfer(draft: Path) -> None:
        try:
            if _is_address(origin):
                _from_server(origin, draft)
            else:
                shutil.copyfile(Path(origin).expanduser(), draft)
            verify(draft, remote)
        except InputError as error:
            raise _FinalError(str(error).removeprefix(f"{draft}: ")) from None
        if remote.installed:
            with unpacked(draft) as content:
                plain = content.read()
            draft.write_bytes(plain)

    try:
        make(folder / name, transfer)
        return
    except _FinalError as error:
        cause = str(error)
    except requests.HTTPError as error:
        cause = f"the server answered {error.response.status_code}"  # type: ignore[union-attr]
    except requests.exceptions.ChunkedEncodingError:
        cause = "the connection was cut"
    except requests.RequestException as error:
        cause = f"there is no connection ({_first_cause(error)})"
    except OSError as error:
        cause = error.strerror or str(error)
    raise InputError(
        f"{origin}: {cause}. Save {remote.url} as {folder / name} by other means, "
        f"or set {MIRROR} to an address or folder that holds {name}."
    )


def _is_address(origin: str) -> bool:
    return bool(re.match("(?i)https?://", origin))


def _first_cause(error: BaseException) -> str:
    """The system's own words, which requests wraps in several layers."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def make(target: Path, write: Callable[[Path], Any]) -> None:
    """Have `write` fill a draft, which becomes `target` only if it succeeds."""
    import pooch

    def produce(_url: str, draft: str, _pooch: Any) -> None:
        Path(draft).unlink()  # only its owner may read a temporary file; a new one gets the usual permissions
        Path(draft).touch()
        write(Path(draft))

    pooch.get_logger().setLevel("ERROR")
    store = pooch.Pooch(target.parent, "", registry={target.name: None}, retry_if_failed=RETRIES)
    store.fetch(target.name, downloader=produce)


def verify(path: Path, remote: Remote) -> None:
    """Refuse a file that is damaged, only stands in for data, or has another checksum."""
    check_file(path, whole=True)
    with unpacked(path) as content:
        start = content.read(1024)
    if not start:
        raise InputError(f"{path}: the file is empty")
    refuse_stand_in(path, start)
    if remote.checksum:
        algorithm, expected = remote.checksum.split(":")
        with unpacked(path) if remote.of_content else path.open("rb") as content:
            found = hashlib.file_digest(content, algorithm).hexdigest()  # type: ignore[call-overload]
        if found != expected:
            raise InputError(
                f"{path}: the checksum is {algorithm}:{found}, but {remote.checksum} is expected"
            )
