"""The profiles, described for people and consoles."""

from typing import Annotated, Any

from msgspec import Meta

from app.kube.duration import format_duration
from app.planning.policy import profiles
from app.planning.report.reply import Part
from app.planning.strategies.registry import STRATEGIES


class ProfileStrategy(Part):
    name: str
    description: str


class ProfileDescription(Part):
    name: str
    description: str
    default: bool
    strategies: Annotated[list[ProfileStrategy], Meta(description="In the order in which they run")]
    thresholds: Annotated[dict[str, Any], Meta(description="The figures that it goes by, unless customized")]
    conflicts: Annotated[list[str], Meta(description="Profiles that cannot be used with it")]


class ProfilesReply(Part):
    profiles: Annotated[list[ProfileDescription], Meta(description="OpenShift's profiles")]
    threshold_presets: Annotated[dict[str, Any], Meta(description="The choices of each customization")]


def describe_profiles() -> ProfilesReply:
    low = {
        name: {"underused": under, "overused": over}
        for name, (under, over) in profiles.LOW_THRESHOLDS.items()
    }
    high = {name: {"underused": under} for name, under in profiles.HIGH_THRESHOLDS.items()}
    defaults = profiles.Customizations()
    figures: dict[str, dict[str, Any]] = {
        "PodLifeTime": {"podLifetime": format_duration(defaults.pod_lifetime_seconds)},
        "RemovePodsHavingTooManyRestarts": {"restarts": profiles.MOST_RESTARTS},
        "LowNodeUtilization": low[defaults.low_thresholds],
        "HighNodeUtilization": high[defaults.high_thresholds],
    }
    described = []
    for name, description in profiles.DESCRIPTIONS.items():
        strategies = [strategy for strategy, _ in profiles.strategies_of(name, defaults)]
        rows = [ProfileStrategy(each, STRATEGIES[each].summary) for each in strategies]
        thresholds = {key: value for each in strategies for key, value in figures.get(each, {}).items()}
        is_default, conflicts = name == profiles.DEFAULT_PROFILE, profiles.conflicts_of(name)
        described.append(ProfileDescription(name, description, is_default, rows, thresholds, conflicts))
    presets = {"devLowNodeUtilizationThresholds": low, "devHighNodeUtilizationThresholds": high}
    return ProfilesReply(described, presets)
