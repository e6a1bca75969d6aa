"""The manual's tables agree with the code."""

import re
from dataclasses import asdict

from app.errors import ProblemError
from app.settings import MIB, Settings
from tests.support.server import ROOT


def written(name, default):
    if isinstance(default, tuple):
        default = ",".join(default)
    if default == "":
        return ""
    if isinstance(default, bool | str):
        return f"`{str(default).lower() if isinstance(default, bool) else default}`"
    if name.endswith("_bytes"):
        return f"{default // MIB:,} MiB"
    return f"{default:,}"


def test_every_setting_and_limit_is_listed_once_with_its_default():
    defaults = asdict(Settings())
    defaults |= defaults.pop("limits")
    rows = re.findall(r"^\| `PODPLAN_(\w+)` \|(.*?)\|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    listed = [(name.lower(), default.strip()) for name, default in rows]
    assert sorted(listed) == sorted((name, written(name, default)) for name, default in defaults.items())


def test_every_problem_code_is_listed_with_its_status():
    rows = re.findall(r"^\| (\d{3}) \| `(\w+)`", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    problems = [each for each in ProblemError.__subclasses__() if each.__module__ == ProblemError.__module__]
    assert sorted(rows) == sorted((str(each.status), each.code) for each in problems)
