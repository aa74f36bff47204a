"""Rows of samples: their fill, what is dropped, their files, and a model's loss on them."""

import json
import os
import shutil
import subprocess
import sys

import headrace as hr
import numpy as np
import pytest
import torch
import transformers
from chats import dialogue, random_dialogues, rows_of, samples_of, save_chats, small_tokenizer
from headrace import _native
from headrace._run import Run


@pytest.fixture
def chats(tmp_path):
    return save_chats(tmp_path, random_dialogues(300))


def pack(source, length=512, **options):
    return hr.chat.pack(source, small_tokenizer(), length, **options)


def test_rows_have_each_sample_once_and_no_label_crosses(chats):
    packed, unpacked = pack(chats), pack(chats, packing=False)
    assert sorted(samples_of(packed)) == sorted(samples_of(unpacked))
    for row in rows_of(pack(chats, train_on_inputs=True)):
        positions = np.array(row["position_ids"])
        assert len(positions) == 512
        assert ((positions == 0) | (np.diff(positions, prepend=-1) == 1)).all()
        assert (np.array(row["labels"])[positions == 0] == -100).all()
    report = packed.report
    assert (report.samples, report.rows) == (300, len(packed))
    assert report.tokens == sum(len(ids) for ids, _ in samples_of(packed))
    assert report.trained_tokens == sum((np.array(r["labels"]) >= 0).sum() for r in rows_of(packed))
    assert report.fill == report.tokens / 512 / len(packed) > 0.96


def test_only_the_seed_changes_the_rows(chats):
    with hr.limits(fragment=500, threads=1):
        expected = rows_of(pack(chats, seed=1))
    assert rows_of(pack(chats, seed=1)) == expected != rows_of(pack(chats, seed=2))


def test_many_windows_lose_nothing_and_fill_their_rows(spill):
    lengths = np.random.default_rng(0).lognormal(5.5, 0.8, 40_000).astype(int).clip(2, 1024)
    numbers = np.repeat(np.arange(1, len(lengths) + 1, dtype=np.uint32), lengths)
    with hr.limits(host="20MB", spill_dir=spill):
        packer = _native.Packer(_native.PackSpec(1024, True, False, 0, 0), Run().options("cpu"))
        packer.add(numbers | _native.TRAINED, np.cumsum([0, *lengths]))
        rows = hr.Dataset(packer.finish())
    assert hr.stored().disk > 0
    ids = np.from_dlpack(rows.to_table(["input_ids"], "cpu")["input_ids"])
    np.testing.assert_array_equal(np.bincount(ids.ravel())[1:], lengths)
    assert (ids > 0).mean() > 0.997


def test_over_long_samples_follow_the_policy(tmp_path):
    fits, longer = dialogue("a", "1" * 9), dialogue("a", "1" * 10)
    path = save_chats(tmp_path, [fits, longer, dialogue("1" * 99, "b")])
    limit = len(samples_of(pack(path, packing=False))[0][0])
    with pytest.warns(UserWarning, match=f"2 of 3 .*\n  2: over {limit} tokens; first .*line 2,"):
        assert pack(path, limit).report.samples == 1
    with pytest.warns(UserWarning, match="1: nothing to learn in its first .*line 3,"):
        report = pack(path, limit, over_long="truncate").report
    assert (report.samples, report.truncated, report.fill) == (2, 1, 1)
    with pytest.raises(hr.DataError, match=f"line 2, .* has {limit + 1} tokens"):
        pack(path, limit, over_long="raise")
    with pytest.raises(hr.DataError, match="no sample is left"):
        pack(path, 5)


def test_unusable_samples_are_counted(tmp_path):
    image = [{"type": "image_url", "image_url": "x"}]
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "f"}}]}
    bad = [[], {"other": 1}, dialogue("a"), dialogue("a", " "), dialogue(image, "b"), ["a"], [call]]
    with pytest.warns(UserWarning, match="7 of 8"):
        report = pack(save_chats(tmp_path, [*bad, dialogue("a", "b")])).report
    assert {why: drop.count for why, drop in report.dropped.items()} == {
        "no list of turns": 2,
        "no assistant's turn with anything to learn": 2,
        "a turn whose content is not text": 1,
        "a turn that is not an object": 1,
        "a tool call, which the template does not write": 1,
    }


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("mask", [None, torch.float32])
def test_a_model_has_the_same_loss_packed_and_unpacked(tmp_path, device, attention, mask):
    path = save_chats(tmp_path, random_dialogues(60))
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
    config = transformers.Qwen2Config(
        vocab_size=400, num_attention_heads=2, num_key_value_heads=2, initializer_range=0.5, **sizes
    )
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation=attention)
    model.to(device).eval()

    @torch.no_grad()
    def mean_loss(batches):
        pairs = [(model(**b).loss.item(), (b["labels"] != -100).sum().item()) for b in batches]
        return np.average([loss for loss, _ in pairs], weights=[count for _, count in pairs])

    packed = list(hr.chat.Loader(pack(path, 400), 8, mask=mask, device=device))
    assert packed[0]["input_ids"].shape == (8, 400)
    expected = mean_loss(hr.chat.Loader(pack(path, 400, packing=False), 8, device=device))
    assert mean_loss(packed) == pytest.approx(expected, rel=1e-5)
    leaky = [batch | {"attention_mask": torch.ones_like(batch["labels"])} for batch in packed]
    assert mean_loss(leaky) != pytest.approx(expected, rel=1e-4)
    for batch in packed:
        starts = batch["cu_seq_lens_q"][:-1].long()
        assert batch["position_ids"].flatten()[starts].eq(0).all()
        assert len(starts) == batch["position_ids"].eq(0).sum()


@pytest.mark.parametrize("packing", [True, False])
def test_saved_rows_load_here_and_in_datasets(tmp_path, chats, packing):
    import datasets

    packed = pack(chats, packing=packing)
    packed.save(tmp_path / "out")
    assert rows_of(hr.scan(tmp_path / "out")) == rows_of(packed)
    loaded = datasets.load_dataset(str(tmp_path / "out"), cache_dir=tmp_path / "cache")["train"]
    assert loaded.to_list() == rows_of(packed)
    batch = next(iter(hr.chat.Loader(tmp_path / "out", 1, shuffle=False, device="cpu")))
    assert batch["labels"].tolist() == [rows_of(packed)[0]["labels"]]


def test_an_output_is_used_again_only_for_the_same_packing(tmp_path, chats, monkeypatch):
    monkeypatch.setattr("headrace.chat._folder._GROUP_TOKENS", 100)
    monkeypatch.setattr("headrace.chat._folder._GROUPS_IN_A_FILE", 7)
    out = tmp_path / "out"
    first = pack(chats, 300, output=out)
    assert len(first.files) > 1
    assert rows_of(first) == rows_of(pack(chats, 300))
    chats.touch()
    assert pack(chats, 300, output=out).report == first.report
    assert "write" not in hr.last_report().seconds
    chats.write_text(chats.read_text().replace("the", "thy", 1))
    with pytest.raises(hr.UsageError, match="overwrite=True"):
        pack(chats, 300, output=out)
    assert rows_of(pack(chats, output=out, overwrite=True)) == rows_of(pack(chats))
    shutil.copy(hr.scan(out).files[0], out / "valid.parquet")
    with pytest.raises(hr.UsageError, match=r"valid\.parquet is not from packing"):
        pack(chats, output=out, overwrite=True)
    with pytest.raises(hr.DataError):
        pack(chats, 5, output=tmp_path / "failed")
    assert not (tmp_path / "failed").exists()


RANK = """
import sys, headrace as hr
packed = hr.chat.pack(sys.argv[1], sys.argv[2], 512)
print("write" in hr.last_report().seconds, packed.report.samples, flush=True)
input()
"""


def test_ranks_that_start_together_pack_once(tmp_path, chats):
    small_tokenizer().save_pretrained(tmp_path / "tokenizer")
    environment = os.environ | {"WORLD_SIZE": "2", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-c", RANK, chats, tmp_path / "tokenizer"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    ranks = [subprocess.Popen(command, env=environment, **pipes) for _ in range(2)]
    assert sorted(rank.stdout.readline() for rank in ranks) == ["False 300\n", "True 300\n"]
    for rank in ranks:
        assert list((tmp_path / "cache").rglob("*.parquet"))
        rank.communicate("\n")
    assert not list((tmp_path / "cache").rglob("*.parquet"))


def test_the_command_reports_and_shows_a_mask(tmp_path):
    small_tokenizer().save_pretrained(tmp_path / "tokenizer")
    turns = [{"who": "customer", "text": "a\x1b"}, {"who": "gpt", "text": "[b]"}]
    command = [sys.executable, "-m", "headrace", "pack", save_chats(tmp_path, [{"turns": turns}])]
    command += ["--tokenizer", tmp_path / "tokenizer", "--sequence-len=64", "-o", tmp_path / "out"]
    command += ["--messages=turns", "--field=role=who", "--field=content=text", "--show=0"]
    command += ["--role=customer=user"]
    shown = subprocess.check_output(
        command, text=True, env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    )
    assert "a\\x1b" in shown
    assert "\x1b[1;32m[b]<|im_end|>\x1b[0m" in shown
    facts = json.loads(subprocess.check_output([*command, "--json"]))
    assert (facts["samples"], facts["rows"], facts["dropped"]) == (1, 1, {})
    assert [part["text"] for part in facts["sample"] if part["trained"]] == ["[b]<|im_end|>"]
