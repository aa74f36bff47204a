"""From records to packed rows: this thread renders while another tokenises and packs."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import headrace
from headrace import _native
from headrace._arguments import as_integer
from headrace._dataset import Dataset, Source, scan
from headrace._errors import DataError, UsageError
from headrace._limits import current_limits
from headrace._run import Run, running
from headrace.chat._disguise import Disguise
from headrace.chat._fingerprint import fingerprint
from headrace.chat._folder import OutputFolder, shared_folder
from headrace.chat._packed import Drop, Packed, PackReport
from headrace.chat._records import Records, UnknownRoleError, UnusableError
from headrace.chat._template import ChatTemplate, find_template
from headrace.chat._tokenizer import Encoder, Sample, load_tokenizer

type OverLong = Literal["drop", "truncate", "raise"]

_MOST_REASONS = 20


@dataclass(frozen=True)
class _Settings:
    sequence_len: int
    packing: bool
    over_long: OverLong
    train_on_inputs: bool
    seed: int
    pad_id: int


class _Job:
    def __init__(
        self,
        records: Records,
        templates: Mapping[str, ChatTemplate],
        tokenizer: Any,
        settings: _Settings,
    ) -> None:
        self._records = records
        self._templates = templates
        self._settings = settings
        special = {token for template in templates.values() for token in template.special_tokens}
        self._disguise = Disguise(sorted(special))
        self.encoder = Encoder(tokenizer, self._disguise.aliases)
        self._truncated = 0
        self._drops: Counter[str] = Counter()
        self._first_dropped: dict[str, int] = {}

    def run(self, run: Run) -> tuple[_native.Dataset, PackReport]:
        settings = self._settings
        truncate = settings.over_long == "truncate"
        spec = _native.PackSpec(
            settings.sequence_len, settings.packing, truncate, settings.seed, settings.pad_id
        )
        packer = _native.Packer(spec, run.options("cpu"))
        with run.stage("render, tokenise and pack"), ThreadPoolExecutor(1) as helper:
            pending: Future[list[tuple[int, str]]] | None = None
            try:
                for samples in self._render():
                    self._count(pending.result() if pending else [])
                    pending = helper.submit(self._add, packer, samples)
                self._count(pending.result() if pending else [])
            finally:
                self.encoder.stop.set()
            packed = packer.finish()
        return packed, self._report(packer.counts, packed.num_rows)

    def _render(self) -> Iterator[list[Sample]]:
        row = 0
        for batch in self._records.batches("Packing"):
            fields = {field.name: field for field in batch.schema}
            samples = []
            for record in batch.to_pylist():
                try:
                    samples.append(self._render_one(row, record, fields))
                except UnusableError as error:
                    self._count([(row, str(error))])
                except UnknownRoleError as error:
                    raise DataError(
                        f"{self._records.place(row)}: the role {str(error)!r} is unknown; roles= "
                        f"or --role maps it to system, user, assistant or tool, or drops it"
                    ) from None
                row += 1
            yield samples

    def _render_one(self, row: int, record: dict[str, Any], fields: Mapping[str, Any]) -> Sample:
        conversation = self._records.read(record, fields)
        has_aliases = self._disguise.hide(conversation)
        uses_tools = conversation.tools and "tool_use" in self._templates
        text, bounds = self._templates["tool_use" if uses_tools else "default"].render(conversation)
        if self._settings.train_on_inputs:
            bounds = [0, len(text)]
        if has_aliases:
            text, bounds = self._disguise.swap(text, bounds)
        return Sample(row, text, bounds, has_aliases)

    def _add(self, packer: _native.Packer, samples: list[Sample]) -> list[tuple[int, str]]:
        """Returns the rows that were dropped, and why."""
        tokens, offsets = self.encoder.encode(samples)
        limit = self._settings.sequence_len
        dropped = []
        for i, fate in enumerate(packer.add(tokens, offsets)):
            if fate is _native.Fate.kept:
                continue
            length = offsets[i + 1] - offsets[i]
            if fate is _native.Fate.truncated:
                self._truncated += 1
            elif fate is _native.Fate.nothing_to_learn:
                why = f"nothing to learn in its first {limit} tokens"
                dropped.append((samples[i].row, why if length else "text that is a special token"))
            elif self._settings.over_long == "drop":
                dropped.append((samples[i].row, f"over {limit} tokens"))
            else:
                place = self._records.place(samples[i].row)
                raise DataError(f"{place}: the sample has {length} tokens, which is over {limit}")
        return dropped

    def _count(self, dropped: list[tuple[int, str]]) -> None:
        for row, why in dropped:
            # A template's message may quote the sample.
            if why not in self._drops and len(self._drops) >= _MOST_REASONS:
                why = why.partition(":")[0]
            self._drops[why] += 1
            self._first_dropped.setdefault(why, row)

    def _report(self, counts: _native.PackCounts, rows: int) -> PackReport:
        dropped = {
            why: Drop(count, self._records.place(self._first_dropped[why]))
            for why, count in self._drops.most_common()
        }
        if counts.samples == 0:
            raise DataError(f"no sample is left to train on{_describe(dropped)}")
        return PackReport(
            samples=counts.samples,
            rows=rows,
            tokens=counts.tokens,
            trained_tokens=counts.trained_tokens,
            fill=counts.tokens / (rows * self._settings.sequence_len),
            truncated=self._truncated,
            dropped=dropped,
            skipped_records=self._records.skipped,
            tokenizer_library=self.encoder.library,
        )


def _describe(dropped: Mapping[str, Drop]) -> str:
    return "".join(
        f"\n  {drop.count:,}: {why}; first {drop.first}" for why, drop in dropped.items()
    )


def _is_one_of_several_ranks() -> bool:
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        return bool(group.get_world_size() > 1)
    return os.environ.get("WORLD_SIZE", "1") != "1"


def pack(
    source: Source,
    tokenizer: Any,
    sequence_len: int,
    *,
    chat_template: str | os.PathLike[str] | None = None,
    template_args: Mapping[str, Any] | None = None,
    system: str | None = None,
    messages: str | None = None,
    fields: Mapping[str, str] | None = None,
    roles: Mapping[str, str | None] | None = None,
    train_on_inputs: bool = False,
    over_long: OverLong = "drop",
    packing: bool = True,
    seed: int = 0,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Packed:
    """Renders, tokenises and packs conversations, with loss on the assistant's turns alone.

    Args:
        source: ShareGPT or OpenAI records, as `scan` takes them.
        tokenizer: A hub name, a folder, or one that Transformers has loaded.
        chat_template: "chatml", "qwen-7b-chat", Jinja text or a file. By default the tokenizer's.
        template_args: More variables for the template, such as `enable_thinking`.
        system: The system prompt for conversations without one.
        messages: The column with the turns, if that is not "messages" or "conversations".
        fields: A turn's keys, such as `{"role": "speaker", "content": "text"}`.
        roles: More names for roles, such as `{"customer": "user"}`. None drops their samples.
        over_long: What becomes of a sample of more than `sequence_len` tokens.
        packing: With False each sample is a row, for trainers that pack by themselves.
        output: A folder for Parquet files. If it has this very packing, that is used.
        overwrite: Replaces another packing there.
    """
    if over_long not in ("drop", "truncate", "raise"):
        raise UsageError(f'over_long is "drop", "truncate" or "raise", not {over_long!r}')
    with running() as run:
        with run.stage("load the tokenizer"):
            tokenizer = load_tokenizer(tokenizer)
        sources = find_template(chat_template, tokenizer.chat_template)
        variables = {**tokenizer.special_tokens_map, **(template_args or {})}
        added = {token.content: token.special for token in tokenizer.added_tokens_decoder.values()}
        templates: dict[str, ChatTemplate] = {
            name: ChatTemplate(sources[name], variables, added)
            for name in ("default", "tool_use")
            if name in sources
        }
        settings = _Settings(
            as_integer(sequence_len, "the sequence length"),
            bool(packing),
            over_long,
            bool(train_on_inputs),
            as_integer(seed, "the seed"),
            tokenizer.pad_token_id or tokenizer.eos_token_id or 0,
        )
        # Columns would give each tool call the keys and number types of all.
        data = scan(source, nested_as_text=True).with_json_as_text()
        records = Records(data, messages, fields or {}, roles or {}, system)
        job = _Job(records, templates, tokenizer, settings)

        if output is None and not _is_one_of_several_ranks():
            packed, report = job.run(run)
        else:
            recipe = [headrace.__version__, settings, sources, variables, system, messages]
            recipe += [fields, roles, job.encoder.definition]
            with run.stage("fingerprint"):
                key = fingerprint(recipe, records.batches("Checking the data"))
            spill_dir = current_limits().spill_dir
            folder = output or shared_folder(spill_dir and os.fspath(spill_dir)) / key
            with OutputFolder(Path(folder), overwrite, data.files) as files:
                if (found := files.find(key)) is None:
                    files.check(key)
                    packed, report = job.run(run)
                    found = scan(files.write(Dataset(packed), report, key)), report
            packed, report = found[0].native, found[1]
    if report.dropped:
        share = f"{report.dropped_samples:,} of {report.samples + report.dropped_samples:,}"
        warnings.warn(f"{share} samples are dropped{_describe(report.dropped)}", stacklevel=2)
    return Packed(packed, report, tokenizer)
