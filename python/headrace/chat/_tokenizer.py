"""Texts as token ids, with those marked that have any of the text to train on."""

import json
import os
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, groupby
from pathlib import Path
from typing import Any

import fastokens
import numpy as np
import tokenizers
from numpy.typing import NDArray

from headrace import _native
from headrace._errors import UsageError

type Tokens = NDArray[np.uint32]
type Offsets = NDArray[np.int64]

_PROBE = "It's  Ünï\u0301code\tI'LL say\r\n\n 数据 🙂, 1234567.89 <b>x_y</b>\u00a0 \n"


@dataclass(slots=True)
class Sample:
    row: int
    text: str
    bounds: list[int]
    """Where each stretch to train on starts and ends."""
    has_aliases: bool


def load_tokenizer(given: Any) -> Any:
    """Transformers' own, which for some models differs from their tokenizer.json."""
    if isinstance(given, str | os.PathLike):
        from transformers import AutoTokenizer

        name = Path(given).expanduser() if Path(given).expanduser().exists() else given
        try:
            given = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except Exception as error:  # A malformed file can raise any kind.
            raise UsageError(
                f"the tokenizer {os.fspath(name)!r} cannot be loaded: {error}"
            ) from None
    if not hasattr(given, "backend_tokenizer"):
        raise UsageError(
            f"the tokenizer is a hub name, a folder, or one of Transformers' that is backed by the "
            f"tokenizers library, not a {type(given).__name__}"
        )
    return given


def _offsets_of(pieces: Sequence[Any]) -> Offsets:
    return np.cumsum([0, *map(len, pieces)], dtype=np.int64)


def _count_letters(config: Mapping[str, Any]) -> Tokens:
    """The table that `mark_trained` takes, for a vocabulary that has a letter for each byte."""
    # Printable bytes stand for themselves, and the others for the letters from 256 on.
    others = [*range(33), *range(127, 161), 173]
    inner = {chr(256 + others.index(b) if b in others else b) for b in range(0x80, 0xC0)}
    without_inner = str.maketrans(dict.fromkeys(inner))
    counts = {
        number: 2 * len(token.translate(without_inner)) + (token[:1] in inner)
        for token, number in config["model"]["vocab"].items()
    } | {token["id"]: 2 * len(token["content"]) for token in config["added_tokens"]}
    letters = np.zeros(max(counts) + 1, np.uint32)
    letters[list(counts)] = list(counts.values())
    return letters


class Encoder:
    """Uses fastokens for byte-level BPE, and Hugging Face's library for whatever that cannot do."""

    def __init__(self, tokenizer: Any, aliases: Mapping[str, str]) -> None:
        config = json.loads(tokenizer.backend_tokenizer.to_str())
        # A post-processor adds nothing to a chat, but would trim the offsets.
        config |= {"post_processor": None, "truncation": None, "padding": None}
        config["model"] |= {"dropout": None} if "dropout" in config["model"] else {}
        self.definition = json.dumps(config)
        self.stop = threading.Event()
        """Ends the work of another thread soon."""
        self._aliases = aliases
        self._exact = tokenizers.Tokenizer.from_str(self.definition)
        self._fast = self._load_fast(config)
        self._letters = _count_letters(config) if self._fast else np.zeros(0, np.uint32)

    @property
    def library(self) -> str:
        return "fastokens" if self._fast else "tokenizers"

    def encode(self, samples: Sequence[Sample]) -> tuple[Tokens, Offsets]:
        """A sample has no tokens if some of its text cannot stay text."""
        if self._fast is None:
            pieces = self._encode_exactly(samples)
            return np.concatenate([np.zeros(0, np.uint32), *pieces]), _offsets_of(pieces)
        tokens, offsets = self._encode_fast([sample.text for sample in samples])
        bounds = [[*sample.bounds, len(sample.text)] for sample in samples]
        flat = np.fromiter(chain.from_iterable(bounds), np.int64)
        misspelt = _native.mark_trained(tokens, offsets, flat, _offsets_of(bounds), self._letters)
        again = sorted({*misspelt, *(i for i, each in enumerate(samples) if each.has_aliases)})
        if not again:
            return tokens, offsets
        pieces = np.split(tokens, offsets[1:-1])
        for i, piece in zip(again, self._encode_exactly([samples[i] for i in again]), strict=True):
            pieces[i] = piece
        return np.concatenate(pieces), _offsets_of(pieces)

    def _load_fast(self, config: Mapping[str, Any]) -> Any:
        is_byte_level = config["model"]["type"] == "BPE" and '"ByteLevel"' in json.dumps(
            config["pre_tokenizer"]
        )
        if not is_byte_level or config["normalizer"] not in (None, {"type": "NFC"}):
            return None
        try:
            fast = fastokens.Tokenizer.from_json_str(self.definition)
            probe = _PROBE.join(["", *self._aliases][:50]) + _PROBE
            return fast if fast.encode(probe).ids == self._exact.encode(probe).ids else None
        except ValueError:
            return None

    def _encode_fast(self, texts: list[str]) -> tuple[Tokens, Offsets]:
        """A text that it refuses, for a byte that the vocabulary lacks, gets no tokens."""
        try:
            ids, offsets = self._fast.encode_batch_flat(texts)
            return np.frombuffer(ids, np.uint32).copy(), np.frombuffer(offsets, np.int64)
        except ValueError:
            if len(texts) == 1:
                return np.zeros(0, np.uint32), np.zeros(2, np.int64)
        pieces = [self._encode_fast([text])[0] for text in texts]
        return np.concatenate(pieces), _offsets_of(pieces)

    @cached_property
    def _aliased(self) -> tuple[Any, Tokens]:
        """A tokenizer that takes special tokens as text, and for its ids the real ones."""
        tokenizer = tokenizers.Tokenizer.from_str(self.definition)
        added = {token.content: token for token in tokenizer.get_added_tokens_decoder().values()}
        flags = ("single_word", "lstrip", "rstrip", "normalized")
        for content, alias in self._aliases.items():
            alike = {flag: getattr(added[content], flag) for flag in flags}
            if not added[content].special:
                tokenizer.add_special_tokens(
                    [tokenizers.AddedToken(content, special=True, **alike)]
                )
            tokenizer.add_tokens([tokenizers.AddedToken(alias, **alike)])
        tokenizer.encode_special_tokens = True
        numbers = tokenizer.get_vocab()
        real = np.arange(max(numbers.values()) + 1, dtype=np.uint32)
        for content, alias in self._aliases.items():
            real[numbers[alias]] = numbers[content]
        return tokenizer, real

    def _encode_exactly(self, samples: Sequence[Sample]) -> list[Tokens]:
        most_letters = len(os.sched_getaffinity(0)) << 17
        letters = accumulate(len(sample.text) for sample in samples)
        pieces = []
        for _, pairs in groupby(zip(letters, samples, strict=True), lambda p: p[0] // most_letters):
            if self.stop.is_set():
                raise CancelledError
            pieces += self._encode_some([sample for _, sample in pairs])
        return pieces

    def _encode_some(self, samples: Sequence[Sample]) -> list[Tokens]:
        plain = iter(self._exact.encode_batch([s.text for s in samples if not s.has_aliases]))
        texts = [sample.text for sample in samples if sample.has_aliases]
        aliased = iter(self._aliased[0].encode_batch(texts) if texts else ())
        pieces = []
        for sample in samples:
            encoding = next(aliased if sample.has_aliases else plain)
            tokens = np.array(encoding.ids, np.uint32)
            if sample.has_aliases:
                if self._spells_a_special_token(sample, encoding):
                    pieces.append(tokens[:0])
                    continue
                tokens = self._aliased[1][tokens]
            begins, ends = np.array(encoding.offsets, np.int64).reshape(-1, 2).T
            starts_before = np.searchsorted(sample.bounds[::2], ends, "left")
            ends_before = np.searchsorted(sample.bounds[1::2], begins, "right")
            tokens[starts_before > ends_before] |= _native.TRAINED
            pieces.append(tokens)
        return pieces

    def _spells_a_special_token(self, sample: Sample, encoding: Any) -> bool:
        """A Unigram model can make one from text by itself."""
        pairs = zip(encoding.tokens, encoding.offsets, strict=True)
        return any(token in self._aliases and token == sample.text[a:b] for token, (a, b) in pairs)
