"""Every message of the page and every code of the API has its words in both languages."""

import ast
import re
from functools import cache
from typing import get_args

import pytest

from app.billing.ledger.charges import Cause
from app.billing.ledger.rating import WARNINGS as OF_STATEMENTS
from app.billing.statements import reply as statements
from app.billing.usage.facts import EndCause
from app.planning.descheduler.strategies.registry import STRATEGIES
from app.planning.policy.profiles import DESCRIPTIONS
from app.planning.report import hazards
from app.planning.report import reply as plans
from app.planning.review import findings
from app.planning.review import reply as reviews
from app.planning.simulation import blockers
from app.pricing import reply as quotes
from tests.support.server import ROOT


@cache
def calls():
    """Those of the packages whose replies the page shows."""
    packages = ("intake", "pricing", "planning", "billing/statements")
    sources = [path.read_text() for package in packages for path in (ROOT / "app" / package).rglob("*.py")]
    return [node for source in sources for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]


def first_arguments(functions):
    """The codes that are written out as the first argument of these functions."""
    firsts = [
        call.args[0] for call in calls() if call.args and re.search(f"({functions})$", ast.unparse(call.func))
    ]
    return {
        each.value
        for each in firsts
        if isinstance(each, ast.Constant) and re.fullmatch("[a-z_]+", each.value)
    }


def codes_by_group():
    return {
        "outcome": get_args(plans.Outcome),
        "class": get_args(plans.NodeClass),
        "verdict": get_args(plans.Verdict),
        "nodeChange": get_args(plans.NodeChange),
        "impact": get_args(plans.Impact),
        "finding": set(get_args(plans.Finding)) - {"degraded"},
        "skipped": get_args(quotes.SkipCode),
        "unpriced": get_args(quotes.UnpricedCode),
        "hint": get_args(quotes.UsageSource),
        "source": get_args(quotes.Source),
        "status": get_args(statements.Status),
        "cause": get_args(Cause),
        "profile": DESCRIPTIONS,
        "about": DESCRIPTIONS,
        "strategy": STRATEGIES,
        "code": get_args(blockers.Code),
        "why": [cause.name.lower() for cause in blockers.Cause],
        "harm": [problem.name.lower() for problem in findings.Harm],
        "fix": {advice.name.lower() for advice in findings.Advice} - {"follow_remedy"},
        "found": get_args(reviews.FindingCode),
        "severity": get_args(reviews.Severity),
        "leftOut": first_arguments("LeftOut"),
        "end": get_args(EndCause),
        "warning": {*OF_STATEMENTS, *first_arguments("Notice|warn|missing|naming"), *hazards.WARNINGS},
        "problem": re.findall(r'title = \d+, "(\w+)"', (ROOT / "app/errors.py").read_text()),
    }


@pytest.fixture(scope="module")
def words(browser, server):
    page = browser.new_page()
    page.goto(server.url)
    load = "language => import(`./console/locales/${language}/index.js`).then(module => module.default)"
    return {language: page.evaluate(load, language) for language in ("en", "zh")}


def test_each_english_message_has_a_chinese_one_with_the_same_placeholders(words):
    for key, message in words["en"].items():
        assert set(re.findall(r"{\w+}", str(message))) == set(re.findall(r"{\w+}", words["zh"][key])), key


def test_each_message_that_the_page_names_exists(words):
    source = "".join(path.read_text() for path in (ROOT / "app/console").rglob("*.*"))
    used = set(re.findall(r'(?:\bt\(|data-(?:text|label|placeholder|caption|help)=)"([\w.-]+)"', source))
    assert used
    assert used - words["en"].keys() == set()


def test_each_code_of_the_api_has_a_label(words):
    groups = codes_by_group()
    assert all(groups.values())
    assert (
        sorted({f"{group}.{code}" for group, codes in groups.items() for code in codes} - words["en"].keys())
        == []
    )


def test_each_warning_has_a_chinese_sentence(words):
    assert sorted(code for code in codes_by_group()["warning"] if f"advice.{code}" not in words["zh"]) == []


def test_a_sentence_needs_only_the_parameters_that_the_api_gives_with_it(words):
    wordings = {f"why.{each.name.lower()}": each.wording for each in blockers.Cause}
    wordings |= {f"harm.{each.name.lower()}": each.wording for each in findings.Harm}
    wordings |= {f"fix.{each.name.lower()}": each.value for each in findings.Advice}
    for key, wording in wordings.items():
        needed, given = (set(re.findall(r"{(\w+)", text)) for text in (words["en"].get(key, ""), wording))
        assert needed <= given - {"detail"}, key
