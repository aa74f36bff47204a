"""Tokenizers, templates and dialogues for the tests of packing."""

import json
from functools import cache
from itertools import groupby

import numpy as np
import pytest
import tokenizers as tk
import transformers

SPECIAL = ["<s>", "</s>", "<|im_start|>", "<|im_end|>", "<|turn|>", "<|eot|>"]

# Each with the ending of an assistant's turn. None has generation markers.
TEMPLATES = {
    "chatml": (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}",
        "<|im_end|>",
    ),
    # No role names, the system prompt inside a user's turn, and turns that must alternate.
    "mistral": (
        "{% set system = messages[0].content + '\n\n' if messages[0].role == 'system' else '' %}"
        "{{ bos_token }}{% for m in messages if m.role != 'system' %}"
        "{% if (m.role == 'user') == (loop.index is even) %}{{ raise_exception('alternate') }}"
        "{% elif m.role == 'user' %}[INST] {{ system if loop.first }}{{ m.content }} [/INST]"
        "{% else %}{{ ' ' + m.content + eos_token }}{% endif %}{% endfor %}",
        "{eos}",
    ),
    # Trimmed text from a macro, and an ending that is not the tokenizer's EOS.
    "llama": (
        "{% macro body(m) %}{% for line in [m.content] %}{{ line }}{% endfor %}{% endmacro %}"
        "{{ bos_token }}{% for m in messages %}"
        "{{ '<|turn|>' + m.role + ':\n\n' + body(m) | trim + '<|eot|>' }}{% endfor %}"
        "{{ eos_token }}",
        "<|eot|>",
    ),
}

WORDS = "the a of is naïve 数据 🙂 2024 tokens? Answer: I'll [/INST] assistant user <b>"


@cache
def small_tokenizer(kind="bytes"):
    """Made here, so that it needs no network."""
    if kind == "bytes":
        tokenizer = tk.Tokenizer(tk.models.BPE())
        tokenizer.normalizer = tk.normalizers.NFC()
        split = tk.Regex(r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+")
        tokenizer.pre_tokenizer = tk.pre_tokenizers.Sequence(
            [
                tk.pre_tokenizers.Split(split, "isolated"),
                tk.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        tokenizer.decoder = tk.decoders.ByteLevel()
        alphabet = tk.pre_tokenizers.ByteLevel.alphabet()
    else:
        tokenizer = tk.Tokenizer(tk.models.BPE())
        tokenizer.pre_tokenizer = tk.pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
        tokenizer.decoder = tk.decoders.Metaspace(prepend_scheme="never")
        alphabet = [*map(chr, range(33, 127)), "\n"]
    trainer = tk.trainers.BpeTrainer(
        vocab_size=330, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([f"{word}" for word in WORDS.split()] * 3, trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        bos_token="<s>",
        eos_token="</s>",
        chat_template=TEMPLATES["chatml"][0],
    )


REAL_NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


@cache
def real_tokenizer():
    try:
        return transformers.AutoTokenizer.from_pretrained(REAL_NAME)
    except OSError:
        pytest.skip(f"{REAL_NAME} cannot be downloaded")


def dialogue(*texts, roles=("user", "assistant")):
    return [{"role": roles[i % len(roles)], "content": text} for i, text in enumerate(texts)]


def random_dialogues(count, seed=0):
    rng = np.random.default_rng(seed)

    def text():
        return " ".join(rng.choice(WORDS.split(), int(rng.lognormal(1.3, 0.8)) + 1))

    return [dialogue(*(text() for _ in range(2 * rng.integers(1, 3)))) for _ in range(count)]


def save_chats(folder, dialogues, name="chats.jsonl"):
    records = [{"messages": each} if isinstance(each, list) else each for each in dialogues]
    path = folder / name
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def rows_of(packed):
    return packed.to_table(device="cpu").to_arrow().to_pylist()


def samples_of(packed):
    """Pairs of ids and labels, without padding."""
    samples = []
    for row in rows_of(packed):
        starts = np.flatnonzero(np.array(row.get("position_ids", [0])) == 0)[1:]
        pairs = zip(
            np.split(row["input_ids"], starts), np.split(row["labels"], starts), strict=True
        )
        samples += [(ids.tolist(), labels.tolist()) for ids, labels in pairs if labels.max() >= 0]
    return samples


def trained_texts(tokenizer, labels):
    runs = groupby(labels, lambda label: label != -100)
    return [tokenizer.decode(list(run)) for is_trained, run in runs if is_trained]


def expected_ids(tokenizer, messages, **options):
    return tokenizer.apply_chat_template(messages, return_dict=False, **options)
