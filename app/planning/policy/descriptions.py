"""The profiles, described for people and consoles."""

from typing import Any

from app.kube.duration import format_duration
from app.planning.policy import profiles
from app.planning.strategies.registry import STRATEGIES


def describe_profiles() -> dict[str, Any]:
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
        described.append(
            {
                "name": name,
                "description": description,
                "default": name == profiles.DEFAULT_PROFILE,
                "strategies": [
                    {"name": each, "description": STRATEGIES[each].summary} for each in strategies
                ],
                "thresholds": {
                    key: value for each in strategies for key, value in figures.get(each, {}).items()
                },
                "conflicts": profiles.conflicts_of(name),
            }
        )
    presets = {"devLowNodeUtilizationThresholds": low, "devHighNodeUtilizationThresholds": high}
    return {"profiles": described, "threshold_presets": presets}
