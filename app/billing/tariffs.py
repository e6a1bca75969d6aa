"""A catalog's tariffs over time, for a pod that may outlive a spec or a rate plan."""

from bisect import bisect_right
from collections.abc import Sequence
from math import ceil

from app.billing.months import moment
from app.catalogs.model import CatalogVersion
from app.errors import InvalidInputError, NoMatchingSpecError, shown, suggestion
from app.intake.option_fields import rfc3339
from app.pricing.quantities import described
from app.pricing.tariff import PodSize, Tariff, tariff_of


class Tariffs:
    def __init__(self, history: Sequence[CatalogVersion]) -> None:
        self._history = history
        # As in a quote, a second that has begun keeps its price.
        self._changes = [ceil(version.effective_at.timestamp()) for version in history]

    def changes(self, start: int, end: int) -> list[int]:
        """The times after `start` and before `end` at which a version takes effect."""
        return self._changes[bisect_right(self._changes, start) : bisect_right(self._changes, end - 1)]

    def at(self, time: int, plan: str | None) -> Tariff:
        """Raises InvalidInputError if there were no prices then, or none under this plan."""
        if not (count := bisect_right(self._changes, time)):
            first = self._history[0]
            raise InvalidInputError(
                f"the catalog {first.catalog.name} has no prices before {rfc3339(first.effective_at)}; "
                f"publish a version that takes effect by {rfc3339(moment(time))}"
            )
        return tariff_of(self._history[count - 1], plan)

    def require_plan(self, plan: str | None) -> None:
        """Refuse a rate plan that no version has."""
        names = {each.name.casefold() for version in self._history for each in version.catalog.plans}
        if plan is not None and plan.casefold() not in names:
            raise InvalidInputError.at(
                "plan", f"{shown(plan)} is no rate plan; {suggestion(plan, sorted(names))}"
            )

    def per_second(self, time: int, plan: str | None, size: PodSize) -> int | None:
        spec = self.at(time, plan).fit(size)
        return spec.per_second if spec else None

    def require_spec(self, time: int, plan: str | None, size: PodSize) -> None:
        if self.per_second(time, plan, size) is None:
            name = self.at(time, plan).name
            raise NoMatchingSpecError(
                f"no spec in version {name.version} of the catalog {name.name} covers "
                f"{described(size.resources())}; publish one that is in force at {rfc3339(moment(time))}"
            )
