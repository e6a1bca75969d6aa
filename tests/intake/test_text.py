import gzip

import pytest

from app.errors import TooLargeError
from app.intake.text import read_text
from app.settings import MIB, Limits

EMPTY = gzip.compress(b"", mtime=0)


def test_gzip_may_unpack_to_exactly_the_limit():
    limits = Limits(max_quote_bytes=2 * MIB)
    assert len(read_text(gzip.compress(b" " * 2 * MIB), limits, "max_quote_bytes")) == 2 * MIB
    with pytest.raises(TooLargeError, match="after gunzip"):
        read_text(gzip.compress(b" " * (2 * MIB + 1)), limits, "max_quote_bytes")


@pytest.mark.parametrize(
    "body",
    [EMPTY * 250_000, EMPTY + bytes(MIB), b"\x1f\x8b\x08\x08" + bytes(6) + b"a" * MIB],
    ids=["empty parts", "padding", "endless file name"],
)
def test_gzip_that_holds_only_headers_or_padding_is_refused_before_its_end(body):
    with pytest.raises(TooLargeError, match="too many parts or too much padding"):
        read_text(body, Limits(), "max_quote_bytes")
