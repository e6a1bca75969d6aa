"""Unpack a body into UTF-8 text: gzip, byte-order marks and UTF-16."""

import codecs
import mmap
import tempfile
import zlib
from collections.abc import Iterable, Iterator

from app.errors import MalformedBodyError
from app.settings import MIB, Limits

_GZIP = b"\x1f\x8b"
_CHUNK = MIB
_IN_MEMORY = 16 * MIB
# UTF-32's marks begin with UTF-16's, so they go first.
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BY_ZEROS = {"x0x0": "utf-16-le", "0x0x": "utf-16-be"}


def read_text(body: bytes | memoryview, limits: Limits, size_limit: str) -> memoryview:
    """Return the body as UTF-8. `size_limit` names the limit that holds before and after gunzip."""
    text = memoryview(body)
    if len(text) > getattr(limits, size_limit):
        raise limits.exceeded(size_limit, "The size in bytes", "send fewer objects")
    if bytes(text[:2]) == _GZIP:
        text = _spool(_gunzip(text, limits, size_limit))
    if encoding := _wide_encoding(bytes(text[:4])):
        text = _spool(_transcode(text, encoding))
    return text[3:] if bytes(text[:3]) == codecs.BOM_UTF8 else text


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _WIDE_MARKS.items():
        if head.startswith(mark):
            return encoding
    # Without a mark, the zero bytes of the first ASCII characters give UTF-16 away.
    return _BY_ZEROS.get("".join("x" if byte else "0" for byte in head))


def _chunks(data: memoryview) -> Iterator[memoryview]:
    return (data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK))


def _gunzip(packed: memoryview, limits: Limits, size_limit: str) -> Iterator[bytes]:
    room = getattr(limits, size_limit)
    member = zlib.decompressobj(wbits=31)
    # Small steps: zlib copies what is left of its input each time that a member ends.
    for start in range(0, len(packed), 4096):
        pending = bytes(packed[start : start + 4096])
        while pending:
            if member.eof:  # `cat a.gz b.gz` is one gzip file, and may be padded with zeros
                if not (pending := pending.lstrip(b"\0\r\n")):
                    break
                member = zlib.decompressobj(wbits=31)
            try:
                chunk = member.decompress(pending)
            except zlib.error:
                raise MalformedBodyError(
                    "The gzip data is damaged; compress the file again, and send it with --data-binary"
                ) from None
            pending = member.unused_data
            room -= len(chunk)
            if room < 0:
                raise limits.exceeded(size_limit, "The size in bytes after gunzip", "send fewer objects")
            yield chunk
    if not member.eof:
        raise MalformedBodyError("The gzip data is cut short; send the whole file, with --data-binary")


def _transcode(text: memoryview, encoding: str) -> Iterator[bytes]:
    try:
        for piece in codecs.iterdecode(map(bytes, _chunks(text)), encoding):
            yield piece.encode()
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
