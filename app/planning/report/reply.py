"""A plan as its reader gets it."""

from typing import Literal, NamedTuple

import msgspec

from app.errors import Notice

Outcome = Literal["moves", "returns", "pending", "gone", "unknown"]
NodeClass = Literal["underused", "balanced", "overused", "excluded"]
Verdict = Literal["evicted", "blocked", "not_wanted"]


class Refusal(NamedTuple):
    code: str
    reason: str


class Part(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class Forecast(Part):
    outcome: Outcome
    node: str | None
    tied_nodes: int | None = None
    reason: str | None = None


class Owner(Part):
    kind: str
    name: str


class Eviction(Part):
    namespace: str
    name: str
    uid: str | None
    node: str | None
    owner: Owner | None
    profile: str | None
    strategy: str
    reason: str
    wave: int
    downtime: bool
    forecast: Forecast | None = None


class Blocked(Part):
    namespace: str
    name: str
    node: str | None
    profile: str | None
    strategy: str
    wanted_because: str
    code: str
    reason: str


class NodeRow(Part):
    name: str
    before: dict[str, float]
    after: dict[str, float]
    node_class: NodeClass = msgspec.field(name="class")
    reason: str


class StrategyRow(Part):
    profile: str
    strategy: str
    evicted: int
    blocked: int
    reason: str


class ProtectionVerdict(Part):
    code: str
    applies: bool
    reason: str


class StrategyVerdict(Part):
    profile: str
    strategy: str
    verdict: Verdict
    reason: str


class Explanation(Part):
    namespace: str
    name: str
    node: str | None
    verdict: Verdict
    reason: str
    protections: list[ProtectionVerdict]
    strategies: list[StrategyVerdict]


class Cordon(Part):
    node: str
    before_wave: int


class Saving(Part):
    amount: str
    currency: str | None
    source: Literal["nodePrices", "catalog", "mixed"]


class Summary(Part):
    nodes: int
    pods: int
    evictions: int
    blocked: int
    waves: int
    downtime: int
    outcomes: dict[str, int]
    blocked_by_code: dict[str, int]
    thresholds: dict[str, dict[str, float]]
    nodes_freed: list[str]
    monthly_saving: Saving | None
    cordon: list[Cordon]
    profiles: list[str]
    scoring: str
    safe: bool


class Plan(Part):
    summary: Summary
    warnings: list[Notice]
    evictions: list[Eviction]
    blocked: list[Blocked]
    strategies: list[StrategyRow]
    nodes: list[NodeRow]
    explanation: Explanation | None = None
