"""Packed rows as a folder of Parquet files, which processes that start together write once."""

import atexit
import dataclasses
import fcntl
import json
import os
import shutil
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from headrace._dataset import Dataset, scan
from headrace._errors import Error, UsageError
from headrace._limits import current_limits
from headrace._run import report_progress, running
from headrace.chat._packed import Drop, PackReport

_KEY = b"headrace.pack"
_GROUP_TOKENS = 1 << 19
_GROUPS_IN_A_FILE = 64


def _read_note(path: Path) -> Any:
    """What a file says of its packing, or None if that is not where it is from."""
    try:
        return json.loads(pq.read_schema(path).metadata[_KEY])
    except (OSError, ValueError, KeyError, TypeError):
        return None


@cache
def shared_folder(spill_dir: str | None) -> Path:
    """For ranks that name no output. The last of its users to exit empties it."""
    caches = spill_dir or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(caches, f"headrace-packed-{os.getuid()}").absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.lstat().st_uid != os.getuid():
            raise Error(f"{folder} belongs to another user")
        users = (folder / ".users").open("a+")
        fcntl.flock(users, fcntl.LOCK_SH)
    except OSError as error:
        raise Error(f"{folder}: {error.strerror}; name a folder by output=") from error

    def leave(process: int) -> None:
        with suppress(OSError):
            if os.getpid() == process:
                fcntl.flock(users, fcntl.LOCK_UN)
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for packed in folder.glob("[!.]*"):
                    shutil.rmtree(packed)

    atexit.register(leave, os.getpid())
    return folder


class OutputFolder:
    """While it is entered, other processes wait to enter it."""

    def __init__(self, path: Path, overwrite: bool, inputs: Iterable[Path | str]) -> None:
        self._path = path.expanduser()
        self._overwrite = overwrite
        self._lock_path = self._path / ".lock"
        if any(Path(file).resolve().parent == self._path.resolve() for file in inputs):
            raise UsageError(f"{path}: the output must be another folder than the input's")

    def __enter__(self) -> Self:
        try:
            while True:
                self._is_new = not self._path.exists()
                self._path.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    self._lock = self._lock_path.open("a")
                    fcntl.flock(self._lock, fcntl.LOCK_EX)
                    # The one before has removed it, and another may have made a new one.
                    if os.path.samestat(os.fstat(self._lock.fileno()), self._lock_path.stat()):
                        return self
        except OSError as error:
            raise Error(f"{self._path}: {error.strerror}; the output is a folder") from error

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._path / ".partial", ignore_errors=True)
        self._lock_path.unlink(missing_ok=True)
        with suppress(OSError):
            if self._is_new:
                self._path.rmdir()
        self._lock.close()

    def find(self, fingerprint: str) -> tuple[Dataset, PackReport] | None:
        """What the folder has, if that is all of this very packing."""
        files = self._files()
        notes = list(map(_read_note, files))
        if not notes or not all(
            note and (note["fingerprint"], note["files"]) == (fingerprint, len(files))
            for note in notes
        ):
            return None
        report = notes[0]["report"]
        report["dropped"] = {why: Drop(**drop) for why, drop in report["dropped"].items()}
        return scan(files), PackReport(**report)

    def check(self, fingerprint: str) -> None:
        """Before the long work."""
        notes = {file: _read_note(file) for file in self._files()}
        for file, note in notes.items():
            if note is None or not file.match("train-*-of-*.parquet"):
                raise UsageError(f"{file} is not from packing; choose an empty folder")
        # A process that was killed may have left some of these very files.
        is_unfinished = bool(fingerprint) and all(
            note["fingerprint"] == fingerprint for note in notes.values()
        )
        if notes and not is_unfinished and not self._overwrite:
            raise UsageError(
                f"{self._path} has other data, or data packed another way; "
                f"overwrite=True or --force replaces it"
            )

    def write(self, data: Dataset, report: PackReport, fingerprint: str) -> list[Path]:
        group_rows = _GROUP_TOKENS * 8 // data.native.row_bytes(["input_ids"]) + 1
        count = -(-len(data) // (group_rows * _GROUPS_IN_A_FILE))
        note = {"fingerprint": fingerprint, "files": count, "report": dataclasses.asdict(report)}
        schema = data.schema.with_metadata({_KEY: json.dumps(note)})
        partial = self._path / ".partial"
        names = [f"train-{i:05}-of-{count:05}.parquet" for i in range(count)]
        try:
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            _PartWriter(data, schema, group_rows).write([partial / name for name in names])
            for old in self._files():
                old.unlink()
            return [(partial / name).replace(self._path / name) for name in names]
        except (OSError, pa.ArrowException) as error:
            raise Error(f"{self._path}: {error}") from error

    def _files(self) -> list[Path]:
        return sorted(self._path.glob("[!._]*"))


class _PartWriter:
    def __init__(self, data: Dataset, schema: pa.Schema, group_rows: int) -> None:
        self._data = data
        self._schema = schema
        self._group_rows = group_rows
        self._written: list[int] = []
        self._stop = threading.Event()

    def write(self, paths: list[Path]) -> None:
        threads = min(current_limits().threads or len(os.sched_getaffinity(0)), 8)
        with running() as run, run.stage("write"), ThreadPoolExecutor(threads) as pool:
            try:
                parts = [
                    pool.submit(self._write_part, path, number) for number, path in enumerate(paths)
                ]
                for part in parts:
                    while wait([part], 0.1).not_done:
                        report_progress("Writing", sum(self._written), len(self._data))
                    part.result()
            finally:
                self._stop.set()
                pool.shutdown(cancel_futures=True)

    def _write_part(self, path: Path, number: int) -> None:
        start = self._data.batches(self._group_rows, device="cpu").state()
        start["step"] = number * _GROUPS_IN_A_FILE
        batches = self._data.batches(self._group_rows, resume=start, device="cpu")
        with path.open("xb") as file:
            with pq.ParquetWriter(file, self._schema, write_statistics=False) as writer:
                for batch in islice(batches, _GROUPS_IN_A_FILE):
                    if self._stop.is_set():
                        return
                    writer.write_table(batch.to_arrow())
                    self._written.append(len(batch))
            file.flush()
            os.fsync(file.fileno())
