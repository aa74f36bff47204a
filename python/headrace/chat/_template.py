"""A conversation's text, and where in it the assistant speaks."""

import json
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import jinja2
from jinja2.exceptions import SecurityError

from headrace._errors import UsageError
from headrace.chat._jinja import TracedTemplate
from headrace.chat._records import REASONING_KEYS, Conversation, Message, UnusableError, parse_json

_CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] }}"
    "{% if 'tool_calls' in message %}{% for call in message['tool_calls'] %}"
    "{{ '\\n' if message['content'] or not loop.first else '' }}"
    "{{ '<tool_call>\\n' + call.get('function', call) | tojson + '\\n</tool_call>' }}"
    "{% endfor %}{% endif %}"
    "{{ '<|im_end|>\\n' }}"
    "{% endfor %}"
)
NAMED = {
    "chatml": _CHATML,
    "qwen-7b-chat": (
        "{% if messages[0]['role'] != 'system' %}"
        "{{ '<|im_start|>system\\nYou are a helpful assistant.<|im_end|>\\n' }}"
        "{% endif %}" + _CHATML
    ),
}
_SAMPLE_WORDS = ("Firstquestion", "Firstanswer", "Lastquestion", "Lastanswer")


def find_template(given: str | os.PathLike[str] | None, own: Any) -> dict[str, str]:
    """The source of the "default" template, and perhaps of one for "tool_use"."""
    if given is None:
        if isinstance(own, str) or (own and "default" in own):
            return {"default": own} if isinstance(own, str) else dict(own)
        raise UsageError(f"the tokenizer has no chat template; choose one of {', '.join(NAMED)}")
    if isinstance(given, str) and (given.lower() in NAMED or "{%" in given):
        return {"default": NAMED.get(given.lower(), given)}
    try:
        return {"default": Path(given).read_text(encoding="utf-8-sig")}
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(
            f"the chat template is {', '.join(NAMED)}, Jinja text or a file of it: {error}"
        ) from None


def _sample() -> list[Message]:
    roles = ("user", "assistant") * 2
    return [{"role": r, "content": w} for r, w in zip(roles, _SAMPLE_WORDS, strict=True)]


def _sample_with_call(arguments: object) -> list[Message]:
    function = {"name": "Samplecall", "arguments": arguments}
    messages = _sample()
    messages[1]["tool_calls"] = [{"id": "samplecal", "type": "function", "function": function}]
    messages[1]["content"] = ""
    messages[2] |= {"role": "tool", "tool_call_id": "samplecal", "name": "Samplecall"}
    return messages


class ChatTemplate:
    """Learns from a sample what stands before and after the words of an assistant's turn."""

    def __init__(
        self, source: str, variables: Mapping[str, Any], added: Mapping[str, bool]
    ) -> None:
        """`added` has the tokenizer's added tokens, and whether each is special."""
        try:
            self._jinja = TracedTemplate(source, variables)
            turns = self._write_turns(_sample())
        except Exception as error:
            raise UsageError(f"the chat template fails on a plain dialogue: {error}") from None
        if any(
            (word in turn) != (i == j)
            for i, turn in enumerate(turns)
            if i % 2
            for j, word in enumerate(_SAMPLE_WORDS)
        ):
            raise UsageError(
                "the chat template does not write each assistant's turn in a loop over the "
                "messages, so the turns cannot be found in its text"
            )
        header, _, closer = turns[1].partition(_SAMPLE_WORDS[1])
        with_object, with_text = self._try_call({"a": "Samplevalue"}), self._try_call('{"a": 1}')
        self._shows_calls = "Samplevalue" in with_object[1]
        self._takes_text_arguments = '{"a": 1}' in with_text[1]
        # The last turn, and one after a tool's, may have headers of their own.
        last_turns = (
            each[3].partition(_SAMPLE_WORDS[3]) for each in (turns, with_object, with_text)
        )
        headers = {header, *(before for before, word, _ in last_turns if word and before)}
        self._headers = sorted(headers, key=lambda each: (-len(each), each))

        # Tokens that mark turns count as special, whatever the tokenizer says.
        frame = turns[0] + turns[2] + closer
        self.special_tokens = sorted(
            token
            for token, special in added.items()
            if special or (token.strip() and token in frame)
        )
        self._special = any_of(self.special_tokens)
        self._next_token = re.compile(rf"\s*(?:{self._special.pattern})")
        breaks = re.finditer(rf"{self._special.pattern}|\s|\w+|>", header)
        self._header_starts = [*reversed([header[: match.end()] for match in breaks]), ""]
        found = re.search(f"(?:{self._special.pattern})+", closer)
        self._ending = closer[: found.end()] if found else ""
        if (opener := variables.get("bos_token")) and opener != variables.get("eos_token"):
            self._ending = self._ending.removesuffix(opener)
        self._closer = closer

    def render(self, conversation: Conversation) -> tuple[str, list[int]]:
        """The text, and where each stretch to train on starts and ends."""
        for message in conversation.messages:
            if len(message) > 2:
                self._adapt(message)
        try:
            text, spans = self._jinja.render(conversation.messages, conversation.tools)
        except SecurityError as error:
            raise UsageError(f"the chat template is refused by Jinja's sandbox: {error}") from None
        except (jinja2.TemplateError, TypeError, ValueError, LookupError, RecursionError) as error:
            raise UnusableError(f"refused by the template: {error!s:.120}") from None
        bounds: list[int] = []
        first = conversation.messages[conversation.messages[0]["role"] == "system"]
        for message in conversation.trained:
            if own := [bound for span in spans[id(message)] for bound in span]:
                own[0] = self._after_header(text, own[0], own[1], message is first)
                own[-1] = self._after_ending(text, own[-2], own[-1])
                bounds += own
        return text, bounds

    def _after_header(self, text: str, begin: int, end: int, is_first: bool) -> int:
        for header in self._headers:
            if text.startswith(header, begin, end):
                return begin + len(header)
            # A turn that opens the dialogue may follow a default system prompt.
            if is_first and header.strip() and (found := text.find(header, begin, end)) >= 0:
                return found + len(header)
        # Another kind of turn shares the start of the header, or goes on from the turn before.
        return begin + next(
            len(part) for part in self._header_starts if text.startswith(part, begin, end)
        )

    def _after_ending(self, text: str, begin: int, end: int) -> int:
        if self._ending and (at := text.rfind(self._ending, begin, end)) >= 0:
            return at + len(self._ending)
        if self._closer.strip():
            return begin + len(text[begin:end].rstrip())
        # The model stops at the token that opens the next turn, or ends the text.
        following = self._next_token.match(text, end)
        return (
            following.end()
            if following
            else begin + len(text[begin:end].removesuffix(self._closer))
        )

    def _write_turns(self, messages: list[Message]) -> list[str]:
        text, spans = self._jinja.render(messages, None)
        return ["".join(text[a:b] for a, b in spans[id(message)]) for message in messages]

    def _try_call(self, arguments: object) -> list[str]:
        try:
            return self._write_turns(_sample_with_call(arguments))
        except Exception:
            return [""] * 4

    def _adapt(self, message: Message) -> None:
        """Gives calls and reasoning the form that the template reads."""
        if reasoning := next((message[key] for key in REASONING_KEYS if key in message), None):
            message.setdefault("thinking", reasoning)
            message["reasoning_content"] = reasoning
        can_call = self._shows_calls or self._takes_text_arguments
        if "function_call" in message:
            call = message.pop("function_call")
            if can_call and (listed := _as_calls(_parsed(call))):
                message["tool_calls"] = listed
                message["content"] = "" if isinstance(call, str) else message["content"]
            elif not message["content"]:
                message["tool_calls"] = [call]
        calls = message.get("tool_calls")
        if calls and not can_call and not message["content"]:
            raise UnusableError("a tool call, which the template does not write")
        for call in calls if isinstance(calls, list) else ():
            function = call.get("function", call) if isinstance(call, dict) else None
            if isinstance(function, dict) and "arguments" in function:
                function["arguments"] = self._as_taken(function["arguments"])

    def _as_taken(self, arguments: Any) -> Any:
        if isinstance(arguments, str):
            return arguments if self._takes_text_arguments else _parsed(arguments)
        return arguments if self._shows_calls else json.dumps(arguments, ensure_ascii=False)


def any_of(tokens: Collection[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(tokens, key=len, reverse=True))) or "(?!)")


def _parsed(value: Any) -> Any:
    try:
        return parse_json(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _as_calls(value: Any) -> list[Any]:
    functions = value if isinstance(value, list) else [value]
    if not all(isinstance(function, dict) and "name" in function for function in functions):
        return []
    return [{"type": "function", "function": function} for function in functions]
