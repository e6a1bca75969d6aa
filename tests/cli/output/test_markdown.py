import json

import pytest
from markdown_it import MarkdownIt

from tests.support.commands import podplan, tainted_cluster
from tests.support.objects import MAINTENANCE, node, pod


def report(items, *options):
    return podplan("plan", "-o", "markdown", *options, stdin=json.dumps(items)).stdout


def test_the_report_has_the_summary_then_the_pods_then_the_warnings():
    text = report(tainted_cluster(), "--max-rows", "1")
    headings = [line for line in text.splitlines() if line.startswith("#")]
    assert headings == [
        "## AffinityAndTaints on 2 nodes and 3 pods",
        "### Evictions",
        "### Blocked",
        "### Warnings",
    ]
    assert "- **2 evictions in 1 wave** (moves: 2)" in text
    assert "| 1 | `shop/web-1` | a | → b |" in text
    assert "And 1 more." in text


@pytest.mark.parametrize(
    "name",
    [
        "a|b",
        "a\\|b",
        "``x` *y*",
        "[x](https://example.com)",
        "<img src=x> &amp;",
        "@channel :smile: #12",
        "www.example.com",
        "a\n# b",
        "~~x~~ _y_ $z$",
    ],
)
def test_a_name_stays_text(name):
    text = report([node(name, taints=[MAINTENANCE]), node("b"), pod("web-0", name)])
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    cells = [tokens[n + 1].children for n, token in enumerate(tokens) if token.type == "td_open"]
    assert {child.type for cell in cells for child in cell} == {"text", "code_inline"}
    assert "".join(child.content for child in cells[2]) == name.replace("\n", "\\n").replace("\\|", "\\ |")
    outside_code = "".join(child.content for child in cells[2] if child.type == "text")
    assert ":smile:" not in outside_code
    assert not {"@", "#", "$", "."} & set(outside_code)
