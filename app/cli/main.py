"""The entry point. A command's module is imported only when that command is needed."""

from importlib import import_module
from typing import Any

import click

from app.errors import ProblemError, printable, suggestion

_COMMANDS = {
    "account": "app.cli.commands.billing:account",
    "apply": "app.cli.commands.apply:apply",
    "catalog": "app.cli.commands.catalog:catalog",
    "consolidate": "app.cli.commands.plans:consolidate",
    "costs": "app.cli.commands.billing:costs",
    "migrate": "app.cli.commands.serve:migrate",
    "normalize": "app.cli.commands.quote:normalize",
    "plan": "app.cli.commands.plans:plan",
    "quote": "app.cli.commands.quote:quote",
    "review": "app.cli.commands.review:review",
    "rotate": "app.cli.commands.plans:rotate",
    "serve": "app.cli.commands.serve:serve",
    "snapshot": "app.cli.commands.snapshot:snapshot",
    "statement": "app.cli.commands.billing:statement",
    "token": "app.cli.commands.token:token",
    "usage": "app.cli.commands.usage:usage",
    "what-if": "app.cli.commands.plans:what_if",
}
# By HTTP status. Click exits with 2 for wrong usage, and 1 is any other failure.
_EXIT_CODES = {400: 3, 413: 3, 422: 3, 401: 4, 403: 4, 404: 5, 409: 6, 408: 7, 503: 7}


class CommandError(click.ClickException):
    """A problem as a terminal shows it: one fault a line."""

    def __init__(self, problem: ProblemError) -> None:
        # A message may quote a key, a file's name or a server, with control characters in it.
        faults = "".join(f"\n  {printable(str(fault))}" for fault in problem.faults)
        super().__init__(
            f"{problem.title}:{faults}" if len(problem.faults) > 1 else printable(problem.detail)
        )
        self.exit_code = _EXIT_CODES.get(problem.status, 1)  # type: ignore[misc]


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing:  # shell completion
                return None
            ctx.fail(f"No such command {cmd_name!r}; {suggestion(cmd_name, _COMMANDS)}")
        module, _, name = _COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(module), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ProblemError as problem:
            raise CommandError(problem) from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="podplan", prog_name="podplan")
def main() -> None:
    """Price Kubernetes workloads and plan evictions. Settings come from PODPLAN_* variables."""
