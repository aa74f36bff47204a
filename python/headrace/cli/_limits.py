"""The options that bound what a command uses."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import headrace as hr


@dataclass
class Limits:
    device_limit: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Headrace's own GPU memory, such as 2GB.")
    ] = None
    host_limit: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Headrace's own host memory.")
    ] = None
    disk_limit: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The most in spill files; 0 for none.")
    ] = None
    spill_dir: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="For spill files; TMPDIR by default.")
    ] = None
    threads: Annotated[int | None, typer.Option(help="How many threads; all cores by default.")] = (
        None
    )

    def applied(self) -> AbstractContextManager[None]:
        return hr.limits(
            device=self.device_limit,
            host=self.host_limit,
            disk=self.disk_limit,
            spill_dir=self.spill_dir,
            threads=self.threads,
        )
