import json
from pathlib import Path
from typing import Annotated, Any

import typer

import headrace as hr
from headrace.cli._display import print_report, session
from headrace.cli._limits import Limits
from headrace.cli._options import AsJson, DeviceName, Paths, split_names
from headrace.cli._output import check_output, write_whole
from headrace.cli._reading import Reading

_NAMES = "NAME,..."


def parse_params(assignments: list[str]) -> list[tuple[str, Any]]:
    params: list[tuple[str, Any]] = []
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise hr.UsageError(f"-p takes NAME=VALUE, such as max_depth=4, not {assignment!r}")
        try:
            value = json.loads(text)
        except ValueError:
            value = [name.strip() for name in text.split(",")] if key == "eval_metric" else text
        params.append((key, value))
    return params


def refuse_unquoted_valid(arguments: list[str]) -> None:
    """The shell makes `--valid v*.pq` into one validation file and many training files."""
    for option, value, following in zip(arguments, arguments[1:], arguments[2:], strict=False):
        if option == "--valid" and not following.startswith("-"):
            raise hr.UsageError(
                f"{following} follows --valid {value}, and would be trained on; put a validation "
                "pattern in quotes, and training paths before --valid"
            )


def train(
    reading: Reading,
    limits: Limits,
    paths: Paths,
    label: Annotated[str, typer.Option(metavar="NAME", help="The column to predict.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The model: UBJSON if .ubj, else JSON.")
    ] = Path("model.json"),
    drop: Annotated[
        list[str] | None, typer.Option(metavar=_NAMES, help="Columns that are not features.")
    ] = None,
    features: Annotated[
        list[str] | None, typer.Option(metavar=_NAMES, help="The features; all others by default.")
    ] = None,
    weight: Annotated[str | None, typer.Option(metavar="NAME", help="Row weights.")] = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="Each row's query, for ranking.")
    ] = None,
    valid: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A validation set. May be repeated.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Boosting rounds.")] = 100,
    early_stopping_rounds: Annotated[
        int | None,
        typer.Option(
            "--early-stopping-rounds",
            "--early-stopping",
            min=1,
            help="Stop when the last validation set has not improved for this many rounds.",
        ),
    ] = None,
    param: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="NAME=VALUE", help="An XGBoost parameter."),
    ] = None,
    external_memory: Annotated[
        bool | None,
        typer.Option(
            "--external-memory/--in-core",
            help="Where XGBoost's matrix goes; by default in core if it fits.",
        ),
    ] = None,
    device: DeviceName = "auto",
    as_json: AsJson = False,
) -> None:
    """Train an XGBoost model on files."""
    from headrace.xgboost._features import Trained

    params = parse_params(param or [])
    history: dict[str, Any] = {}
    with session(limits) as run:
        data = reading.scan(paths)
        evals = {
            f"valid{i + 1 if i else ''}": reading.scan(path) for i, path in enumerate(valid or ())
        }
        if not evals and "eval_metric" in dict(params) and not early_stopping_rounds:
            evals["train"] = data
        check_output(output, [path for each in (data, *evals.values()) for path in each.files])
        booster = hr.xgboost.train(
            params,
            data,
            label,
            rounds,
            features=split_names(features, data) if features else None,
            drop=split_names(drop, data),
            weight=weight,
            group=group,
            evals=evals,
            evals_result=history,
            early_stopping_rounds=early_stopping_rounds,
            verbose_eval=False,
            external_memory=external_memory,
            device=device,
        )
        with run.stage("write"):
            saved = booster.save_raw("ubj" if output.suffix.lower() == ".ubj" else "json")
            write_whole(output, lambda file: file.write(saved))

    kept = booster.num_boosted_rounds()
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    lines = [
        ("model", f"{output}: {objective}, {kept} rounds"),
        ("rows", f"{data.num_rows:,}"),
        ("features", f"{len(run.features)}: {', '.join(run.features)}"),
    ]
    if classes := Trained.of(booster).classes:
        lines.append(("classes", ", ".join(classes)))
    for name, metrics in history.items():
        lines += [(f"{name} {metric}", f"{log[kept - 1]:.5f}") for metric, log in metrics.items()]
    facts = {
        "model": str(output),
        "objective": objective,
        "rounds": kept,
        "rows": data.num_rows,
        "history": history,
    }
    print_report(run.report(), facts, lines, as_json)
