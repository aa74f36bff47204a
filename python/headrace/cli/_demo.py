import tempfile
from pathlib import Path
from typing import Annotated

import typer

from headrace._ranker import write_ranker
from headrace._run import resolve_device
from headrace.cli._display import say
from headrace.cli._limits import Limits
from headrace.cli._options import AsJson, DeviceName
from headrace.cli._reading import Reading
from headrace.cli._train import train


def demo(
    rows: Annotated[
        int | None,
        typer.Option(min=1000, help="Training rows: 100,000 on the CPU and 2,000,000 on a GPU."),
    ] = None,
    device: DeviceName = "auto",
    as_json: AsJson = False,
) -> None:
    """Generate a recommender's candidates in a temporary folder, and train a model on them."""
    on_gpu = resolve_device(device).is_cuda
    rows = rows or (2_000_000 if on_gpu else 100_000)
    params = ["objective=binary:logistic", "max_depth=4", "eval_metric=aucpr"]
    with tempfile.TemporaryDirectory(prefix="headrace-demo-") as name:
        folder = Path(name)
        say(f"Generating {rows:,} rows of 152 features")
        write_ranker(folder / "train", rows, files=max(4, rows // 2_000_000))
        write_ranker(folder / "valid", rows // 4, files=4, first_user=rows)
        say(
            "$ headrace train train/ --valid valid/ --label clicks --drop user,item --rounds 50 "
            + " ".join(f"-p {param}" for param in params)
        )
        train(
            Reading(),
            Limits(),
            [str(folder / "train")],
            label="clicks",
            output=folder / "model.json",
            drop=["user,item"],
            valid=[str(folder / "valid")],
            rounds=50,
            param=params,
            device=device,
            as_json=as_json,
        )
