"""Flags that stand for the API's options, and those that several commands share."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, TypeVar

import click

from app.cli.output.tables import TERMINAL_ROWS
from app.errors import shown, suggestion

F = TypeVar("F", bound=Callable[..., Any])

READABLE = click.Path(exists=True, readable=False, allow_dash=True)


class ApiFlag(click.Option):
    """Its value goes to the option at `path` as it was typed, so the API's own rules judge it."""

    def __init__(self, *arguments: Any, path: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.path = path

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        if isinstance(ctx.command, ApiCommand):
            self.help = self.help or ctx.command.describe(self.path)
        return super().get_help_record(ctx)


class ApiCommand(click.Command):
    """Its flags take their help from `schema`, a `module:Class` that is imported only when help is shown."""

    def __init__(self, *arguments: Any, schema: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.schema = schema

    def describe(self, path: str) -> str:
        *parents, name = path.split(".")
        schema = resolve_name(self.schema)()
        for parent in parents:
            schema = schema.names()[parent].schema
        about = schema.names()[name].metadata
        choices = f" One of {', '.join(about['enum'])}." if "enum" in about else ""
        return f"{about['description'].replace('`', '').removesuffix('.')}.{choices}"


def api_flag(path: str, *names: str, **settings: Any) -> Callable[[F], F]:
    return click.option(*names, cls=ApiFlag, path=path, default=None, **settings)


def api_list(path: str, *names: str, **settings: Any) -> Callable[[F], F]:
    return api_flag(path, *names, multiple=True, **{"callback": split_commas} | settings)


def split_commas(_: click.Context, __: click.Parameter, given: Sequence[str]) -> list[str] | None:
    return [item.strip() for text in given for item in text.split(",") if item.strip()] if given else None


def names_flag(flag: str, known: Collection[str], **settings: Any) -> Callable[[F], F]:
    def checked(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> list[str]:
        names = split_commas(context, parameter, given) or []
        for name in names:
            if name not in known:
                raise click.BadParameter(f"{shown(name)} is unknown; {suggestion(name, known)}")
        return names

    return click.option(flag, multiple=True, callback=checked, **settings)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def input_flags(command: F, needs_files: bool = True) -> F:
    callback = _or_standard_input if needs_files else None
    return together(
        click.argument("files", metavar="FILE...", nargs=-1, type=READABLE, callback=callback),
        click.option(
            "--catalog-file",
            metavar="FILE",
            type=click.Path(exists=True, dir_okay=False),
            help="Take the prices from this catalog file. Not with --server.",
        ),
    )(command)


def output_flag(*formats: str) -> Callable[[F], F]:
    return click.option("-o", "--output", type=click.Choice(formats), default=formats[0], show_default=True)


def common_flags(*formats: str, needs_files: bool = True) -> Callable[[F], F]:
    return together(
        lambda command: input_flags(command, needs_files),
        output_flag(*formats),
        click.option(
            "--max-rows",
            metavar="N",
            type=click.IntRange(0),
            help=f"The most rows of a table; 0 for all. Default: {TERMINAL_ROWS} on a terminal, else all.",
        ),
        server_flags,
    )


def server_flags(command: F) -> F:
    server = click.option(
        "--server",
        metavar="URL",
        envvar="PODPLAN_SERVER",
        show_envvar=True,
        help="Ask this podplan service, instead of working here.",
    )
    token = click.option(
        "--token", envvar="PODPLAN_TOKEN", show_envvar=True, help="The server's bearer token."
    )
    return server(token(command))


def cluster_flags(command: F) -> F:
    """Their values are the arguments of ClusterClient."""
    return together(
        click.option("--context", metavar="NAME", help="The kubeconfig context to use."),
        click.option("--kubeconfig", metavar="FILE", help="The kubeconfig to use."),
        click.option(
            "--kubectl",
            metavar="PROGRAM",
            help="Take the kubeconfig from this kubectl, such as microk8s.kubectl.",
        ),
    )(command)


def flag_names() -> dict[str, str]:
    """Return the running command's flags, by the path of their option."""
    return {flag.path: max(flag.opts[:2], key=lambda name: name[1] == "-") for flag in _api_flags()}


def given_options(defaults: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Return the options as an envelope holds them. Flags win over `defaults`."""
    options, values = dict(defaults), click.get_current_context().params
    for flag in _api_flags():
        if (value := values[flag.name or ""]) is None:
            continue
        if not _is_utf8(str(value)):
            raise click.BadParameter("it is not valid UTF-8", param=flag)
        *parents, leaf = flag.path.split(".")
        target = options
        for parent in parents:
            if not isinstance(target.get(parent), dict):
                target[parent] = {}
            target = target[parent]
        target[leaf] = value
    return options


def refuse_with_server(server: str | None, **local_only: str | None) -> None:
    for name, value in local_only.items():
        if server and value:
            flag = f"--{name.replace('_', '-')}"
            raise click.UsageError(
                f"{flag} has no effect on a server; drop it, or work here with --server ''"
            )


def refuse_shared_input(files: Sequence[str], flag: str, others: Sequence[str]) -> None:
    if "-" in files and "-" in others:
        raise click.UsageError(f"Standard input can be read only once; name a file for FILE or for {flag}")


def _api_flags() -> list[ApiFlag]:
    return [each for each in click.get_current_context().command.params if isinstance(each, ApiFlag)]


def _is_utf8(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _or_standard_input(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> Any:
    if not given and sys.stdin.isatty() and not context.resilient_parsing:
        raise click.MissingParameter("Name files or folders, or - for standard input.", context, parameter)
    return given or ("-",)
