"""The `headrace` command."""

import sys

import typer

import headrace as hr
from headrace.cli._convert import convert
from headrace.cli._demo import demo
from headrace.cli._groups import with_option_groups
from headrace.cli._inspect import inspect
from headrace.cli._pack import pack
from headrace.cli._predict import predict
from headrace.cli._train import refuse_unquoted_valid, train

app = typer.Typer(
    help="Training data from storage into GPU memory, at the speed of the link.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo)
for command in (train, predict, inspect, convert, pack):
    app.command()(with_option_groups(command))


def main() -> None:
    try:
        refuse_unquoted_valid(sys.argv)
        app()
    except (hr.Error, ModuleNotFoundError) as error:
        sys.exit(f"headrace: {error}")
