import pytest
import yaml

from app.errors import MalformedBodyError
from app.intake.yaml_builder import read_yaml
from app.settings import Limits
from tests.support.wire import POD

ANNOTATED = {
    "kind": "Pod",
    "metadata": {"name": "b", "annotations": {"a10": "x\ny\n", "a9": "1", "note": "计费"}},
}
ITEMS = [POD, ANNOTATED]


def printed(kind="List"):
    """As kubectl prints it: with sorted keys."""
    listed = {"apiVersion": "v1", "items": ITEMS, "kind": kind, "metadata": {"resourceVersion": ""}}
    return yaml.safe_dump(listed).encode()


@pytest.mark.parametrize("kind", ["List", "PodList"])
def test_a_list_that_is_cut_at_any_byte_before_the_end_of_its_kind_is_refused_as_cut(kind):
    text = printed(kind)
    for end in range(len(b"apiVersion: v1\nitems:"), text.index(b"\nmetadata:")):
        with pytest.raises(MalformedBodyError, match="cut short"):
            read_yaml(text[:end], Limits())


@pytest.mark.parametrize("joint", [b"", b"---\n"])
def test_a_cut_list_is_refused_when_a_whole_one_follows(joint):
    cut = b"".join(printed().splitlines(keepends=True)[:9])
    with pytest.raises(MalformedBodyError, match="cut short"):
        read_yaml(cut + joint + printed(), Limits())


@pytest.mark.parametrize(
    "head", [{}, {"apiVersion": "v1"}, {"kind": "List"}, {"apiVersion": "v1", "kind": "List"}]
)
def test_a_list_that_was_written_by_hand_needs_no_kind_at_its_end(head):
    written = head | {"items": ITEMS}
    assert read_yaml(yaml.safe_dump(written, sort_keys=False).encode(), Limits()) == [written]
