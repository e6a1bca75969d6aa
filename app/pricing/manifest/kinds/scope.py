"""Look up the paths and test the conditions of a rule."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from app.errors import join_path
from app.pricing.manifest.fields import Field
from app.pricing.manifest.kinds.rules import Condition, Paths, PodRule, Scalar


@dataclass(frozen=True, slots=True)
class Scope:
    """A path starts at the root, unless it begins with `/` (the object), `.` (the entry) or `related`."""

    object: Field
    related: Field | None
    root: Field | None
    entry: Field | None = None
    key: str | None = None  # the entry's, if it is in a mapping

    def entries(self, rule: PodRule) -> Iterator["Scope"]:
        """Yield a scope for each set of pods that the rule finds."""
        if not (root := self.object.get(rule.root)):
            return
        scope = replace(self, root=root)
        if rule.each is None:
            yield scope
        elif listed := scope.find(rule.each):
            for key, entry in listed.children().items():
                yield replace(scope, entry=entry, key=key if listed.is_mapping else None)

    def find(self, paths: Paths | None) -> Field | None:
        return next(filter(None, map(self._find, [paths] if isinstance(paths, str) else paths or ())), None)

    def place(self, path: str) -> tuple[str, str]:
        """Return a field's key and the complete path of its parent, whether or not they are there."""
        start, rest = self._start(path)
        parent, _, key = rest.removesuffix("]").rpartition("[" if rest.endswith("]") else ".")
        return key, join_path((start or self.object).path, parent)

    def holds(self, condition: Condition) -> bool:
        tests = [condition] if isinstance(condition, dict) else condition
        return any(all(self._passes(path, wanted) for path, wanted in test.items()) for test in tests)

    def _find(self, path: str) -> Field | None:
        start, rest = self._start(path)
        return start.get(rest) if start else None

    def _start(self, path: str) -> tuple[Field | None, str]:
        if path.partition(".")[0] == "related":
            return self.related, path.removeprefix("related")
        return {"/": self.object, ".": self.entry}.get(path[:1], self.root), path.lstrip("/.")

    def _passes(self, path: str, wanted: Scalar | list[Scalar]) -> bool:
        if path == "@key":
            return self.key in (wanted if isinstance(wanted, list) else [wanted])
        field = self._find(path)
        if isinstance(wanted, bool):
            return wanted == (field is not None and field.scalar not in (False, "false", ""))
        return (field.scalar if field else None) in (wanted if isinstance(wanted, list) else [wanted])
