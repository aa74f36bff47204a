"""ShareGPT and OpenAI records as the messages that chat templates take."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from headrace._dataset import Dataset
from headrace._errors import DataError, UsageError
from headrace._run import report_progress

type Message = dict[str, Any]

ROLES = {
    "system": ("system", "developer"),
    "user": ("user", "human"),
    "assistant": ("assistant", "gpt", "chatgpt", "model", "bot", "bing", "bard", "function_call"),
    "tool": ("tool", "function", "observation", "function_response", "ipython"),
}
_TURN_COLUMNS = ("messages", "conversations", "conversation", "value")
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_WORTH_LEARNING = ("tool_calls", "function_call", *REASONING_KEYS)
_BATCH_BYTES = 4 << 20


class UnusableError(Exception):
    """Drops a sample. Its message is the reason that it is counted under."""


class UnknownRoleError(Exception):
    pass


@dataclass(slots=True)
class Conversation:
    messages: list[Message]
    trained: list[Message]
    tools: list[Any] | None


def parse_json(text: str) -> Any:
    """JSON inside a string, which the scan has not seen. Raises ValueError."""
    try:
        value = json.loads(text)
        if "\\ud" not in text and "\\uD" not in text:
            return value
        halves = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
        return json.loads(halves.decode("utf-16", "replace"))
    except RecursionError as error:
        raise ValueError from error


def _is_off(flag: object) -> bool:
    return flag == 0 or (isinstance(flag, str) and flag.lower() in ("0", "false"))


def _is_json_text(field: pa.Field) -> bool:
    return bool((field.metadata or {}).get(b"encoding") == b"json")


def _restore(value: Any, field: pa.Field) -> Any:
    """As JSON had it. A struct gives each row the keys of all, with null where it lacked them."""
    if value is None:
        return None
    if _is_json_text(field):
        try:
            return json.loads(value)
        except RecursionError:
            raise UnusableError("nesting that is too deep") from None
    if pa.types.is_struct(field.type):
        members = ((child, value[child.name]) for child in field.type)
        return {child.name: _restore(inner, child) for child, inner in members if inner is not None}
    if pa.types.is_large_list(field.type):
        return [_restore(inner, field.type.value_field) for inner in value]
    return value


def _join_parts(content: object) -> str:
    parts = content if isinstance(content, list) else [None]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not all(isinstance(text, str) for text in texts):
        raise UnusableError("a turn whose content is not text")
    return "".join(map(str, texts))


class Records:
    """The conversations of a dataset."""

    def __init__(
        self,
        data: Dataset,
        messages: str | None,
        fields: Mapping[str, str],
        roles: Mapping[str, str | None],
        system: str | None,
    ) -> None:
        self._data = data
        self._turn_columns = self._find_turns(messages)
        extras = [name for name in ("system", "tools") if name in data.column_names]
        self.columns = list(dict.fromkeys([*self._turn_columns, *extras]))
        if unknown := fields.keys() - {"role", "content"}:
            raise UsageError(
                f'fields= names the keys of "role" and "content", not {min(unknown)!r}'
            )
        self._role_keys = (fields["role"],) if "role" in fields else ("role", "from")
        self._content_keys = (fields["content"],) if "content" in fields else ("content", "value")
        known = {alias: role for role, aliases in ROLES.items() for alias in aliases}
        self._roles: dict[str, str | None] = {**known}
        for alias, role in roles.items():
            if role is not None and not isinstance(role, str):
                raise UsageError(
                    f'roles= is such as {{"customer": "user"}}, not {alias!r}: {role!r}'
                )
            self._roles[str(alias).lower()] = role and known.get(role.lower(), role)
        self._system = system

    @property
    def skipped(self) -> int:
        return self._data.skipped_records

    def batches(self, task: str) -> Iterator[pa.Table]:
        """Of a few megabytes each, with their progress reported."""
        size = min(_BATCH_BYTES // self._data.native.row_bytes(self.columns) + 1, 8192)
        for step, batch in enumerate(self._data.batches(size, self.columns, device="cpu")):
            report_progress(task, step * size, len(self._data))
            yield batch.to_arrow()

    def place(self, row: int) -> str:
        return os.fsdecode(self._data.native.locate(self._turn_columns[0], row))

    def _find_turns(self, chosen: str | None) -> list[str]:
        if chosen is not None:
            self._data.schema_of(chosen)
            return [chosen]
        if found := [name for name in _TURN_COLUMNS if name in self._data.column_names]:
            return [name for name in found if name != "value"] or found
        if len(self._data) == 0:
            raise DataError("the data has no conversations")
        raise UsageError(
            f"no column is called messages or conversations; name the one with the turns by "
            f"messages=, from {', '.join(self._data.column_names[:20])}"
        )

    def read(self, row: dict[str, Any], fields: Mapping[str, pa.Field]) -> Conversation:
        """Raises UnusableError or UnknownRoleError."""
        turns = tools = None
        for name in self._turn_columns:
            turns = turns or self._structure(row[name], fields[name])
        if not turns or not isinstance(turns, list):
            raise UnusableError("no list of turns")
        if "tools" in row:
            tools = self._structure(row["tools"], fields["tools"])
        tools = [tools] if tools and isinstance(tools, dict) else tools
        conversation = Conversation([], [], tools if isinstance(tools, list) and tools else None)
        for turn in turns:
            self._add(conversation, turn)
        if not conversation.trained:
            raise UnusableError("no assistant's turn with anything to learn")

        system = _restore(row["system"], fields["system"]) if "system" in row else None
        system = (_join_parts(system) if isinstance(system, list) else system) or self._system
        if system is not None and conversation.messages[0]["role"] != "system":
            conversation.messages.insert(0, {"role": "system", "content": str(system)})
        return conversation

    @staticmethod
    def _structure(value: Any, field: pa.Field) -> Any:
        """Datasets often keep JSON in a string."""
        value = _restore(value, field)
        try:
            return parse_json(value) if isinstance(value, str) and value.strip() else value
        except ValueError:
            raise UnusableError(f"{field.name} that are text, and not JSON") from None

    def _add(self, conversation: Conversation, turn: Any) -> None:
        if not isinstance(turn, dict):
            raise UnusableError("a turn that is not an object")
        alias = content = None
        for key in self._role_keys:
            alias = turn.pop(key, None) if alias is None else alias
        for key in self._content_keys:
            content = turn.pop(key, None) if content is None else content
        role = self._role_of(alias)
        is_trained = role == "assistant"
        if turn:
            flags = [turn.pop(key, None) for key in ("weight", "train", "training")]
            is_trained &= not any(map(_is_off, flags))
            turn = {key: value for key, value in turn.items() if value is not None}
        if alias == "function_call" and isinstance(content, str):
            turn["function_call"] = content
        elif not isinstance(content, str):
            has_more = any(map(turn.get, _WORTH_LEARNING))
            content = "" if content is None and has_more else _join_parts(content)
        message = {"role": role, "content": content, **turn}
        conversation.messages.append(message)
        if is_trained and (content.strip() or any(map(turn.get, _WORTH_LEARNING))):
            conversation.trained.append(message)

    def _role_of(self, alias: object) -> str:
        if not isinstance(alias, str):
            raise UnusableError(f"a turn without {' or '.join(self._role_keys)}")
        name = alias if alias in self._roles else alias.strip().lower()
        if name not in self._roles:
            raise UnknownRoleError(alias)
        if (role := self._roles[name]) is None:
            raise UnusableError(f"the role {name}")
        return role
