import pytest

from app.catalogs.files import FileOptions, import_file
from app.settings import Limits

NAMES = {"GB18030": ["通用", "GPU型"], "Windows-1252": ["général", "größer", "computação"]}
SAVED = [(name, each) for encoding, names in NAMES.items() for name in names for each in (encoding, "utf-8")]


@pytest.mark.parametrize(("name", "encoding"), SAVED)
def test_one_word_among_many_figures_is_enough_to_tell_the_encoding(name, encoding):
    rows = "".join(f"plain,{cores},2Gi,0.5\n" for cores in range(1, 200))
    text = f"family,cpu,memory,price (EUR/hour)\n{rows}{name},1,2Gi,0.5\n"
    catalog, warnings = import_file(text.encode(encoding), Limits(), FileOptions(name="a"), lambda _: None)
    assert [family.name for family in catalog.families] == ["plain", name]
    guesses = [each.message for each in warnings if each.code == "guessed_encoding"]
    assert [f"read as {encoding};" in message for message in guesses] == [True] * (encoding != "utf-8")
