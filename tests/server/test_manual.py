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


def test_every_link_leads_to_a_page_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
