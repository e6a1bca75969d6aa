"""A catalog document on its way in, with where each value came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from app.catalogs.document import from_document
from app.catalogs.model import Catalog
from app.errors import Fault, InvalidInputError, Notice, shown
from app.settings import Limits

_MOST_REPORTED = 100


@dataclass
class Draft:
    document: dict[str, Any] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)  # a path in the document -> its row and column
    default_families: dict[str, str] = field(default_factory=dict)  # by kind, where not the first
    faults: list[Fault] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def refuse(self, place: str, message: str) -> None:
        self.faults.append(Fault(place, message))

    def warn(self, code: str, message: str, place: str | None = None) -> None:
        if len(self.warnings) < _MOST_REPORTED:
            self.warnings.append(Notice(code, message, place))

    def settle(self, path: str, value: object, place: str) -> None:
        """Give a setting its value. Places that give the same setting have to agree."""
        parent, _, leaf = path.partition(".")
        target, key = (self.document.setdefault(parent, {}), leaf) if leaf else (self.document, parent)
        earlier, where = target.setdefault(key, value), self.places.setdefault(path, place)
        if str(earlier).casefold() != str(value).casefold():
            self.refuse(place, f"{path} is {shown(value)} here, but {shown(earlier)} in {where}; keep one")

    def inherit(self, settings: Mapping[str, Any]) -> list[str]:
        """Take the settings that are still missing, and return their names."""
        taken = []
        for name, value in settings.items():
            if name not in self.document:
                self.document[name] = value
                taken.append(name)
            elif name != "plans" and isinstance(value, dict) and value.keys() - self.document[name].keys():
                taken += [f"{name}.{key}" for key in value if key not in self.document[name]]
                self.document[name] = value | self.document[name]
        return taken

    def check(self) -> None:
        if self.faults:
            raise InvalidInputError.of(list(dict.fromkeys(self.faults))[:_MOST_REPORTED])

    def finish(self, limits: Limits) -> Catalog:
        self.check()
        try:
            return from_document(self.document, limits, self.default_families)
        except InvalidInputError as error:
            faults = [Fault(self._place(fault.path), fault.message) for fault in error.faults]
            raise InvalidInputError.of(faults[:_MOST_REPORTED]) from None

    def _place(self, path: str) -> str:
        return self.places.get(path) or self.places.get(path.rpartition(".")[0]) or path
