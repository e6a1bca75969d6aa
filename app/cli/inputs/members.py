"""The files in a folder or an archive. An archive is read in place, and nothing is extracted."""

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from app.errors import MalformedBodyError
from app.settings import MIB

_ZIP = b"PK\x03\x04"
# zipfile raises RuntimeError for an encrypted member, and for a compression that it does not know.
_ERRORS = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)


class Member(NamedTuple):
    name: str  # as messages show it
    path: str  # always with forward slashes
    size: int
    read: Callable[[], bytes | memoryview]  # in an archive, valid only until the next member


def in_folder(folder: Path, read: Callable[[Path], memoryview]) -> Iterator[Member]:
    """Linked folders are followed, each once."""
    seen = {folder.resolve()}
    for parent, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        unseen = []
        for name in sorted(folders):
            if not _is_hidden(name) and (real := Path(parent, name).resolve()) not in seen:
                seen.add(real)
                unseen.append(name)
        folders[:] = unseen
        for file in (Path(parent, name) for name in sorted(files) if not _is_hidden(name)):
            if file.is_file() or not file.exists():  # a broken link fails later, if it is read
                size = file.stat().st_size if file.exists() else 0
                yield Member(str(file), file.absolute().as_posix(), size, partial(read, file))


def is_archive(file: IO[bytes]) -> bool:
    try:
        return _is_zip(file) or tarfile.is_tarfile(file)
    except _ERRORS:
        return False
    finally:
        file.seek(0)


def in_archive(name: str, file: IO[bytes]) -> Iterator[Member]:
    try:
        for path, size, read in _in_zip(file) if _is_zip(file) else _in_tar(file):
            inner = PurePosixPath(path.replace("\\", "/"))
            if not any(map(_is_hidden, inner.parts)):
                yield Member(f"{name}/{inner}", f"/{inner}", size, partial(_unpack, name, read))
    except _ERRORS as error:
        raise _damaged(name, error) from None


_Entries = Iterator[tuple[str, int, Callable[[], bytes]]]


def _in_zip(file: IO[bytes]) -> _Entries:
    def read(entry: zipfile.ZipInfo) -> bytes:
        with archive.open(entry) as member:
            return member.read(entry.file_size + 1)  # the size that was checked bounds what is unpacked

    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            if not entry.is_dir():
                yield entry.filename, entry.file_size, partial(read, entry)


def _in_tar(file: IO[bytes]) -> _Entries:
    with tarfile.open(fileobj=file) as archive:
        for entry in archive:
            if entry.isfile() and (member := archive.extractfile(entry)):
                yield entry.name, entry.size, member.read
        # tarfile takes a damaged or missing header for the end. The true end is two blocks of zeros.
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it ends too early")
        while archive.fileobj.read(MIB):  # the checksum comes last
            pass


def _is_zip(file: IO[bytes]) -> bool:
    file.seek(0)
    head = file.read(len(_ZIP))
    file.seek(0)
    return head == _ZIP


def _unpack(name: str, read: Callable[[], bytes]) -> bytes:
    try:
        return read()
    except _ERRORS as error:
        raise _damaged(name, error) from None


def _damaged(name: str, error: Exception) -> MalformedBodyError:
    return MalformedBodyError.at(name, f"the archive cannot be read ({error}); get it again, or unpack it")


def _is_hidden(name: str) -> bool:
    return name.startswith(".") and name != ".."


def _raise(error: OSError) -> None:
    raise error
