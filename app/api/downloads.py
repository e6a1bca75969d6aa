"""Replies that are streamed as files."""

from collections.abc import Iterator
from itertools import chain

from flask import Response


def csv_reply(chunks: Iterator[str], filename: str) -> Response:
    first = next(chunks)  # read while an outage can still be answered with a 503
    reply = Response(chain([first], chunks), mimetype="text/csv")
    reply.headers.set("Content-Disposition", "attachment", filename=filename)
    return reply
