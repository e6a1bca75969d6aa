"""Turn a body into UTF-8 text. It may be gzipped, and in any of Unicode's encodings."""

import codecs
import gzip
import json
import mmap
import tempfile
import zlib
from collections.abc import Iterable, Iterator

from app.errors import MalformedBodyError, TooLargeError
from app.settings import MIB, Limits

_GZIP = b"\x1f\x8b"
_IN_MEMORY = 16 * MIB
_MOST_SHORT_READS = 200_000


def read_text(body: bytes | memoryview, limits: Limits, size_limit: str) -> memoryview:
    """Return the body as UTF-8. `size_limit` names the limit that holds before and after gunzip."""
    text = memoryview(body)
    if len(text) > getattr(limits, size_limit):
        raise limits.exceeded(size_limit, "The size in bytes", "send fewer objects")
    if bytes(text[:2]) == _GZIP:
        text = _spool(_gunzip(text, limits, size_limit))
    if not (encoding := json.detect_encoding(bytes(text[:4]))).startswith("utf-8"):
        text = _spool(_transcode(text, encoding))
    return text[3:] if bytes(text[:3]) == codecs.BOM_UTF8 else text


class _PackedFile:
    """Reads a buffer without copying it whole, as BytesIO would."""

    def __init__(self, data: memoryview) -> None:
        self._rest = data
        self._short_reads = 0

    def read(self, size: int) -> bytes:
        # GzipFile reads headers and padding a few bytes at a time, so megabytes of them would take minutes.
        self._short_reads += size < 1024
        if self._short_reads > _MOST_SHORT_READS:
            raise TooLargeError("The gzip data has too many parts or too much padding; compress it again")
        chunk, self._rest = self._rest[:size], self._rest[size:]
        return bytes(chunk)


def _gunzip(packed: memoryview, limits: Limits, size_limit: str) -> Iterator[bytes]:
    room = getattr(limits, size_limit)
    try:
        with gzip.GzipFile(fileobj=_PackedFile(packed), mode="rb") as file:  # type: ignore[call-overload]
            while chunk := file.read(MIB):
                if (room := room - len(chunk)) < 0:
                    raise limits.exceeded(size_limit, "The size in bytes after gunzip", "send fewer objects")
                yield chunk
    except EOFError:
        raise MalformedBodyError(
            "The gzip data is cut short; send the whole file, with --data-binary"
        ) from None
    except (gzip.BadGzipFile, zlib.error):
        cure = "compress the file again, and send it with --data-binary"
        raise MalformedBodyError(f"The gzip data is damaged; {cure}") from None


def _transcode(text: memoryview, encoding: str) -> Iterator[bytes]:
    chunks = (bytes(text[start : start + MIB]) for start in range(0, len(text), MIB))
    try:
        yield from map(str.encode, codecs.iterdecode(chunks, encoding))
    except UnicodeDecodeError:
        raise MalformedBodyError(f"The text starts as {encoding} but is not; save it as UTF-8") from None


def _spool(chunks: Iterable[bytes]) -> memoryview:
    """Join the chunks: in memory if they are few, else in a mapped file that the system can page out."""
    with tempfile.SpooledTemporaryFile(max_size=_IN_MEMORY) as spool:
        for chunk in chunks:
            spool.write(chunk)
        if spool.tell() <= _IN_MEMORY:
            spool.seek(0)
            return memoryview(spool.read())
        spool.flush()
        return memoryview(mmap.mmap(spool.fileno(), 0, access=mmap.ACCESS_READ))
