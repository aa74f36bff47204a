"""The ids and labels of conversations, against Transformers."""

import copy
import json
import os
from pathlib import Path

import headrace as hr
import pyarrow as pa
import pytest
from chats import (
    REAL_NAME,
    SPECIAL,
    TEMPLATES,
    WORDS,
    dialogue,
    expected_ids,
    real_tokenizer,
    samples_of,
    save_chats,
    small_tokenizer,
    trained_texts,
)
from hypothesis import given, settings
from hypothesis import strategies as st


@pytest.fixture
def encode(tmp_path):
    def encode(dialogues, tokenizer=None, **options):
        path = save_chats(tmp_path, dialogues)
        packed = hr.chat.pack(path, tokenizer or small_tokenizer(), 10**6, packing=False, **options)
        return samples_of(packed)

    return encode


def public_dialogues(folder):
    files = list(Path(os.environ.get("HEADRACE_TEST_DATA", "-"), folder).glob("*.json*"))
    if not files:
        pytest.skip("HEADRACE_TEST_DATA has no such files")
    text = files[0].read_text(encoding="utf-8-sig")
    if files[0].suffix == ".jsonl":
        return files[0], [json.loads(line)["messages"] for line in text.splitlines()]
    roles = {"human": "user", "gpt": "assistant"}
    turns = (record["conversations"] for record in json.loads(text))
    return files[0], [
        [{"role": roles[t["from"]], "content": t["value"]} for t in ts] for ts in turns
    ]


@pytest.mark.parametrize("folder", ["sharegpt-fastchat", "openai-messages"])
@pytest.mark.parametrize("name", [None, "mistral", "llama"])
def test_real_samples_with_a_real_tokenizer(folder, name):
    path, dialogues = public_dialogues(folder)
    tokenizer = real_tokenizer()
    template, ending = TEMPLATES.get(name, (None, "<|im_end|>"))
    if name == "llama":
        tokenizer = copy.deepcopy(tokenizer)
        tokenizer.add_tokens(["<|turn|>", "<|eot|>"], special_tokens=True)
    packed = hr.chat.pack(
        path, tokenizer if name else REAL_NAME, 4096, chat_template=template, packing=False
    )
    assert packed.report.tokenizer_library == "fastokens"
    for messages, (ids, labels) in zip(dialogues, samples_of(packed), strict=True):
        assert ids == expected_ids(tokenizer, messages, chat_template=template)
        assert all(label in (-100, token) for token, label in zip(ids, labels, strict=True))
        turns = [m["content"] for m in messages if m["role"] == "assistant"]
        turns = [turn.strip() if name == "llama" else turn for turn in turns]
        texts = trained_texts(tokenizer, labels)
        if name == "mistral":
            # Its space may be part of the first word's token.
            texts, turns = ([text.lstrip(" ") for text in each] for each in (texts, turns))
        assert texts == [turn + ending.format(eos=tokenizer.eos_token) for turn in turns]


TEXTS = st.lists(st.sampled_from([*WORDS.split(), "\n", " ", *SPECIAL, "<|im_"]), max_size=6).map(
    lambda words: "x" + "".join(words) + "y"
)


@settings(max_examples=min(settings().max_examples, 40))
@pytest.mark.parametrize("kind", ["bytes", "metaspace"])
@given(st.lists(st.lists(TEXTS, min_size=2, max_size=5), min_size=1, max_size=4), st.data())
def test_loss_is_on_the_assistants_turns_alone(encode, kind, texts, data):
    tokenizer = small_tokenizer(kind)
    template, ending = TEMPLATES[data.draw(st.sampled_from(list(TEMPLATES)))]
    dialogues = [dialogue(*each) for each in texts]
    samples = encode(dialogues, tokenizer, chat_template=template)
    for messages, (ids, labels) in zip(dialogues, samples, strict=True):
        turns = [m["content"] + ending.format(eos="</s>") for m in messages[1::2]]
        assert [text.lstrip() for text in trained_texts(tokenizer, labels)] == turns
        plain = dialogue(*["x"] * len(messages))
        specials = [i for i in expected_ids(tokenizer, plain, chat_template=template) if i < 6]
        assert [i for i in ids if i < len(SPECIAL)] == specials
        if not any(token in m["content"] for token in SPECIAL for m in messages):
            assert ids == expected_ids(tokenizer, messages, chat_template=template)


@pytest.mark.parametrize("text", ["e\u0301 x", "\x04 x", "\n\nx", "x\ud83d"])
def test_text_that_the_fast_library_changes_or_refuses(encode, text):
    for tokenizer in (small_tokenizer(), real_tokenizer()):
        messages = dialogue(text, "Answer", "fine", text)
        (ids, labels), _ = encode([messages, dialogue("a", "b")], tokenizer)
        messages = dialogue(*(m["content"].replace("\ud83d", "\ufffd") for m in messages))
        assert ids == expected_ids(tokenizer, messages)
        first, last = trained_texts(tokenizer, labels)
        assert first == "Answer<|im_end|>"
        assert (
            last.strip()
            == tokenizer.decode(tokenizer.encode(messages[3]["content"])).strip() + "<|im_end|>"
        )


def test_turns_go_by_their_role_and_not_their_place(encode):
    dialogues = [
        dialogue("a", "b", "c", roles=("user", "user", "assistant")),
        dialogue("a", "b", "c", roles=("assistant", "user")),
    ]
    tokenizer = real_tokenizer()
    assert [trained_texts(tokenizer, labels) for _, labels in encode(dialogues, tokenizer)] == [
        ["c<|im_end|>"],
        ["a<|im_end|>", "c<|im_end|>"],
    ]
    with pytest.warns(UserWarning, match="2: refused by the template: alternate; first .*line 1,"):
        assert (
            len(encode([*dialogues, dialogue("a", "b")], chat_template=TEMPLATES["mistral"][0]))
            == 1
        )


def test_roles_are_mapped_and_an_unknown_one_is_placed(encode):
    turns = [{"from": who, "value": "x"} for who in ("System", "human", "gpt")]
    odd = {"conversations": [{"from": "customer", "value": "x"}, turns[2]]}
    records = [{"conversations": turns}, odd]
    with pytest.raises(hr.DataError, match=r"line 2, record 2.*the role 'customer' is unknown"):
        encode(records)
    (first, _), (second, _) = encode(records, roles={"customer": "human"})
    roles = ("system", "user", "assistant")
    assert first == expected_ids(small_tokenizer(), dialogue("x", "x", "x", roles=roles))
    assert second == expected_ids(small_tokenizer(), dialogue("x", "x"))
    with pytest.warns(UserWarning, match="1: the role customer"):
        assert len(encode(records, roles={"customer": None})) == 1


def test_named_templates_and_system_prompts(encode):
    def text(record, **options):
        return small_tokenizer().decode(encode([record], **options)[0][0])

    plain = "<|im_start|>user\na<|im_end|>\n<|im_start|>assistant\nb<|im_end|>\n"
    system = "<|im_start|>system\n{}<|im_end|>\n" + plain
    turns = dialogue("a", "b")
    assert text(turns, chat_template="chatml") == plain
    assert text(turns, chat_template="qwen-7b-chat") == system.format(
        "You are a helpful assistant."
    )
    assert text(turns, chat_template="qwen-7b-chat", system="s") == system.format("s")
    assert text({"system": "own", "messages": turns}, system="s") == system.format("own")


TOOL_TEMPLATE = (
    "{% if tools %}<|im_start|>system\n{{ tools | tojson }}<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% generation %}{{ m.content }}"
    "{% for call in m.tool_calls %}{{ call.function.name }}{{ call.function.arguments | tojson }}"
    "{% endfor %}{% endgeneration %}<|im_end|>\n{% endfor %}"
)


@pytest.mark.parametrize("shape", ["object", "text", "sharegpt"])
def test_tool_calls_are_trained_and_their_results_are_not(encode, shape):
    function = {"name": "add", "arguments": {"z": 1, "a": 2.5}}
    tools = [{"type": "function", "function": {"name": "add"}}]
    messages = dialogue(
        "sum?", "", "3.5", "It is 3.5", roles=("user", "assistant", "tool", "assistant")
    )
    messages[1]["tool_calls"] = [{"type": "function", "function": function}]
    expected = expected_ids(small_tokenizer(), messages, tools=tools, chat_template=TOOL_TEMPLATE)
    if shape == "text":
        function["arguments"] = json.dumps(function["arguments"])
        messages[1]["content"] = None
    elif shape == "sharegpt":
        messages[1] = {"from": "function_call", "value": json.dumps(function)}
        messages[2]["role"], tools = "observation", json.dumps(tools)
    record = {"messages": messages, "tools": tools}
    ((ids, labels),) = encode([record], chat_template=TOOL_TEMPLATE)
    assert ids == expected
    answer = "It is 3.5<|im_end|>"
    assert trained_texts(small_tokenizer(), labels) == ['add{"z": 1, "a": 2.5}<|im_end|>', answer]
    call = '<tool_call>\n{"name": "add", "arguments": {"z": 1, "a": 2.5}}\n</tool_call><|im_end|>'
    assert trained_texts(small_tokenizer(), encode([record], chat_template="chatml")[0][1]) == [
        call,
        answer,
    ]


def test_a_template_that_rewrites_earlier_turns(encode):
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n"
        "{{ m.content if loop.last else m.content.split('</think>')[-1] }}<|im_end|>\n{% endfor %}"
    )
    messages = dialogue("a", "<think>b</think>c", "d", "<think>e</think>f")
    ((_, labels),) = encode([messages], chat_template=template)
    assert trained_texts(small_tokenizer(), labels) == [
        "c<|im_end|>",
        "<think>e</think>f<|im_end|>",
    ]


def test_a_template_that_counts_and_writes_results_inside_the_turn(encode):
    template = (
        "{% for i in range(messages | length) if messages[i].role != 'tool' %}"
        "{% set m = messages[i] %}<|turn|>{{ m.role }}\n{{ m.content }}"
        "{% for k in range(i + 1, messages | length) if messages[k].role == 'tool' and i > 0 %}"
        "({{ messages[k].content }}){% endfor %}<|eot|>{% endfor %}"
    )
    messages = dialogue("a", "b", "c", roles=("user", "assistant", "tool"))
    ((_, labels),) = encode([messages], chat_template=template)
    assert trained_texts(small_tokenizer(), labels) == ["b", "<|eot|>"]


@pytest.mark.parametrize(
    ("turn", "trained"),
    [
        (
            "{% if m.thinking %}<|turn|>think:{{ m.thinking }}<|eot|>{% endif %}"
            "<|turn|>say:{{ m.content }}<|eot|>",
            "think:t<|eot|><|turn|>say:b<|eot|>",
        ),
        ("<|turn|>{{ m.content }}<|im_end|><|eot|><s>", "b<|im_end|><|eot|>"),
        ("{{ m.role }}:{{ m.content }} ", "b"),
    ],
)
def test_a_turn_is_trained_from_its_header_through_its_end(encode, turn, trained):
    messages = dialogue("a", "b", "c")
    messages[1]["thinking"] = "t"
    template = "{% for m in messages %}" + turn + "{% endfor %}"
    assert trained_texts(small_tokenizer(), encode([messages], chat_template=template)[0][1]) == [
        trained
    ]


def test_calls_keep_their_own_keys_and_numbers(tmp_path, encode):
    def calling(arguments):
        call = {"function": {"name": "f", "arguments": arguments}}
        return [*dialogue("q"), {"role": "assistant", "tool_calls": [call]}]

    dialogues = [calling({"a": 1, "b": None}), calling({"z": 1, "a": 2.5}), calling('["\\ud83d"]')]
    expected = encode(dialogues, chat_template="chatml")
    for (ids, _), text in zip(
        expected, ['{"a": 1, "b": null}', '{"z": 1, "a": 2.5}', '["\ufffd"]'], strict=True
    ):
        assert text in small_tokenizer().decode(ids)
    scanned = hr.scan(save_chats(tmp_path, dialogues[:2]))
    packed = hr.chat.pack(scanned, small_tokenizer(), 999, chat_template="chatml", packing=False)
    assert samples_of(packed) == expected[:2]


def test_a_turn_that_only_the_next_ones_token_ends(encode):
    template = "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}{% endfor %}</s>"
    ((_, labels),) = encode([dialogue("a", "b", "c", "d")], chat_template=template)
    assert trained_texts(small_tokenizer(), labels) == ["b<|turn|>", "d</s>"]


@pytest.mark.parametrize("flag", [{"weight": 0}, {"training": False}, {"train": "false"}])
def test_weights_parts_and_training_on_inputs(encode, flag):
    messages = dialogue("a", "b", "c", [{"type": "text", "text": "d"}, {"text": "e"}])
    messages[1] |= flag
    assert trained_texts(small_tokenizer(), encode([messages])[0][1]) == ["de<|im_end|>"]
    ((ids, labels),) = encode([messages], train_on_inputs=True)
    assert labels == [-100, *ids[1:]]


def test_a_long_conversation_is_masked_whole(encode):
    ((_, labels),) = encode([dialogue(*["a", "b"] * 20_000)])
    assert trained_texts(small_tokenizer(), labels) == ["b<|im_end|>"] * 20_000


def test_any_dataset_gives_the_files_samples(tmp_path, encode, write):
    import datasets

    dialogues = [dialogue("a", "b"), dialogue("c", [{"text": "d"}])]
    dialogues[0][0]["name"] = "x"
    expected = encode(dialogues)
    typed = hr.scan(tmp_path / "chats.jsonl")
    as_strings = pa.table({"messages": list(map(json.dumps, dialogues))})
    loaded = datasets.Dataset(as_strings)
    for source in (typed, loaded, write(typed.to_table(device="cpu").to_arrow()), as_strings):
        assert samples_of(hr.chat.pack(source, small_tokenizer(), 99, packing=False)) == expected


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{% for m in messages %}{{ m.__class__.__mro__ }}{% endfor %}", "unsafe"),
        ("{% for m in messages %}", "fails on a plain dialogue"),
        ("{% set all = messages | join %}{{ all }}", "cannot be found"),
        ("llama-9", "Jinja text or a file"),
    ],
)
def test_an_unfit_template_is_refused(encode, template, cause):
    with pytest.raises(hr.UsageError, match=cause):
        encode([dialogue("a", "b")], chat_template=template)
