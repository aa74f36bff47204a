import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

import headrace as hr
from headrace.cli._display import print_report, session
from headrace.cli._limits import Limits
from headrace.cli._options import AsJson, Paths
from headrace.cli._reading import Reading, parse_value


def _pairs(assignments: list[str] | None, option: str) -> dict[str, str]:
    if bad := [text for text in assignments or () if "=" not in text]:
        raise hr.UsageError(f"{option} takes NAME=VALUE, not {bad[0]!r}")
    return dict(text.split("=", 1) for text in assignments or ())


def pack(
    reading: Reading,
    limits: Limits,
    paths: Paths,
    tokenizer: Annotated[str, typer.Option(metavar="NAME", help="A hub name or a folder.")],
    sequence_len: Annotated[int, typer.Option(help="The tokens in a row.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for Parquet files; without it, a dry run."),
    ] = None,
    chat_template: Annotated[
        str | None,
        typer.Option(help="chatml, qwen-7b-chat or a Jinja file; by default the tokenizer's."),
    ] = None,
    template_arg: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A variable for the template.")
    ] = None,
    system: Annotated[str | None, typer.Option(help="The system prompt where none is.")] = None,
    messages: Annotated[str | None, typer.Option(help="The column with the turns.")] = None,
    field: Annotated[
        list[str] | None, typer.Option(metavar="role=KEY", help="A turn's key for role or content.")
    ] = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=ROLE", help="Such as customer=user. NAME= drops its samples."),
    ] = None,
    train_on_inputs: Annotated[
        bool, typer.Option("--train-on-inputs", help="Put loss on all tokens.")
    ] = False,
    over_long: Annotated[str, typer.Option(help="drop, truncate or raise.")] = "drop",
    packing: Annotated[bool, typer.Option(help="Or write a row for each sample.")] = True,
    seed: int = 0,
    show: Annotated[
        int | None, typer.Option(metavar="N", help="Print this sample with its mask in colour.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier packing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Tokenise ShareGPT or OpenAI conversations, and pack them for fine-tuning."""
    options: dict[str, Any] = {
        "chat_template": chat_template,
        "template_args": {
            name: parse_value(text) for name, text in _pairs(template_arg, "--template-arg").items()
        },
        "system": system,
        "messages": messages,
        "fields": _pairs(field, "--field"),
        "roles": {name: given or None for name, given in _pairs(role, "--role").items()},
        "train_on_inputs": train_on_inputs,
        "over_long": over_long,
        "packing": packing,
        "seed": seed,
    }
    with session(limits) as run:
        data = dataclasses.replace(reading, nested_as_text=True).scan(paths)
        packed = hr.chat.pack(
            data, tokenizer, sequence_len, output=output, overwrite=force, **options
        )

    facts = {"output": output and str(output), **dataclasses.asdict(packed.report)}
    if show is not None and as_json:
        text = packed.sample(show)
        facts["sample"] = [
            {"text": text.plain[span.start : span.end], "trained": span.style != "dim"}
            for span in text.spans
        ]
    lines = [("output", str(output or "none, since -o is not given")), *packed.report.lines()]
    print_report(run.report(), facts, lines, as_json)
    if show is not None and not as_json:
        packed.show(show)
