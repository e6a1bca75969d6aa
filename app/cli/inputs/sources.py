"""Find and read the files that a command is given: files, standard input, folders and archives."""

import mmap
import re
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import click

from app.cli.inputs import bundles
from app.cli.inputs.members import Member, in_archive, in_folder, is_archive
from app.cli.output.terminal import Progress
from app.errors import InvalidInputError
from app.settings import MIB, Limits

_MANIFEST_NAME = re.compile(r"\.(?:ya?ml|json)(?:\.gz)?$", re.IGNORECASE)
_MMAP_MIN_BYTES = 8 * MIB  # each mapping holds a file descriptor, so small files are read instead
_PARTIAL_GATHER = (
    "a must-gather holds only the namespaces that were gathered, by default OpenShift's own, so nodes may "
    "look emptier than they are. For all pods, use podplan snapshot"
)


class Source(NamedTuple):
    name: str
    data: bytes | memoryview
    is_named: bool = False  # by the user, rather than found in a folder or an archive
    kind: str = ""  # of its objects, if its path in a bundle gives that


class SourceReader:
    """Reads a command's files. `size_limit` names the limit on their total size."""

    def __init__(self, limits: Limits, size_limit: str, progress: Progress) -> None:
        self._limits = limits
        self._size_limit = size_limit
        self._bytes_left: int = getattr(limits, size_limit)
        self._progress = progress

    def sources(self, argument: str) -> list[Source]:
        name = "standard input" if argument == "-" else argument
        self._progress.step(f"Reading {name}")
        try:
            if argument != "-" and Path(argument).is_dir():
                return self._select(name, partial(in_folder, Path(argument), _read_path))
            with self._seekable(argument, name) as file:
                if is_archive(file):
                    return self._select(name, partial(in_archive, name, file))
                data = contents(file)
        except OSError as error:
            raise InvalidInputError.at(error.filename or name, f"cannot be read: {error.strerror}") from None
        self.count_bytes(len(data), name)
        return [Source(name, data, is_named=True)]

    def count_bytes(self, size: int, name: str) -> None:
        self._check_size(size, name)
        self._bytes_left -= size

    def _check_size(self, size: int, name: str) -> None:
        if size > self._bytes_left:
            raise self._limits.exceeded(self._size_limit, "The size in bytes", "give fewer objects", name)

    @contextmanager
    def _seekable(self, argument: str, name: str) -> Iterator[IO[bytes]]:
        with click.open_file(argument, "rb") as stream:
            if argument != "-" and stat.S_ISREG(Path(argument).stat().st_mode):
                yield stream
                return
            with tempfile.TemporaryFile() as copy:
                while chunk := stream.read(MIB):
                    copy.write(chunk)
                    self._check_size(copy.tell(), name)
                    self._progress.step(f"Reading {name}: {copy.tell() // MIB:,} MiB")
                copy.seek(0)
                yield copy

    def _select(self, name: str, members: Callable[[], Iterable[Member]]) -> list[Source]:
        """Return a bundle's objects or, from any other folder or archive, every YAML and JSON file."""
        bytes_left = self._bytes_left
        found = self._in_bundle(name, self._within_file_limit(members(), name))
        if found is None:
            self._bytes_left = bytes_left
            manifests = (each for each in members() if _MANIFEST_NAME.search(each.path))
            found = [self._count_source(Source(each.name, self._read_member(each))) for each in manifests]
        if not found:
            raise InvalidInputError.at(name, "it holds no .yaml, .yml or .json file; name the files instead")
        return sorted(found, key=lambda source: source.name)

    def _in_bundle(self, name: str, members: Iterable[Member]) -> list[Source] | None:
        found, layouts = [], set()
        for member in members:
            if (file := bundles.classify(member.path)) is None:
                continue
            if file.identifies_bundle:
                layouts.add(file.layout)
            if file.kind == bundles.FAILURES:
                self._progress.warn(f"{member.name}: the collector failed, so objects may be missing")
            elif bundles.is_relevant(file, data := self._read_member(member)):
                found.append(self._count_source(Source(member.name, data, kind=file.kind)))
        if bundles.MUST_GATHER in layouts:
            self._progress.warn(f"{name}: {_PARTIAL_GATHER}")
        return found if layouts else None

    def _within_file_limit(self, members: Iterable[Member], name: str) -> Iterator[Member]:
        for number, member in enumerate(members, 1):
            if number > self._limits.max_snapshot_objects:
                raise self._limits.exceeded("max_snapshot_objects", "The number of files", "give fewer", name)
            self._progress.step(f"Looking through {name}: {number:,} files")
            yield member

    def _read_member(self, member: Member) -> bytes | memoryview:
        self._check_size(member.size, member.name)
        return member.read()

    def _count_source(self, source: Source) -> Source:
        self.count_bytes(len(source.data), source.name)
        return source


def _read_path(path: Path) -> memoryview:
    with path.open("rb") as file:
        return contents(file)


def contents(file: IO[bytes]) -> memoryview:
    size = file.seek(0, 2)
    file.seek(0)
    if size < _MMAP_MIN_BYTES:
        return memoryview(file.read())
    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
