import pytest

from app.catalogs.files import read_catalog
from app.errors import MalformedBodyError
from app.settings import Limits


@pytest.mark.parametrize("start", [b"// prices\n{", b"/* our\nprices */ {", b"{ // prices\n"])
def test_a_comment_in_a_json_catalog_is_named(start):
    with pytest.raises(MalformedBodyError, match="Line 1: JSON cannot hold comments"):
        read_catalog(start + b'"name": "a", "currency": "EUR", "families": []}', Limits())
