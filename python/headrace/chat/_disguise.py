"""Keeps text that looks like a special token apart from the template's own."""

import re
import secrets
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from headrace.chat._records import Conversation
from headrace.chat._template import any_of


class Disguise:
    """Each special token has an alias of digits, which no text has and no template changes.

    Messages have aliases in place of such text while they are rendered. Then the two are swapped,
    for a tokenizer that knows the aliases as the tokens.
    """

    def __init__(self, tokens: Sequence[str]) -> None:
        prefix = f"{secrets.randbelow(10**30):030}"
        self.aliases = {token: f"{prefix}{i:07}" for i, token in enumerate(tokens)}
        self._tokens = any_of(tokens)
        self._first_letters = {token[0] for token in tokens}
        self._either = re.compile(rf"{prefix}\d{{7}}|{self._tokens.pattern}")
        self._swapped = self.aliases | {alias: token for token, alias in self.aliases.items()}

    def hide(self, conversation: Conversation) -> bool:
        """Whether there was anything to hide."""
        found: list[str] = []
        for message in conversation.messages:
            if len(message) > 2:
                message.update([(key, self._hidden(v, found)) for key, v in message.items()])
                continue
            # Looking for a letter is many times as fast as the pattern.
            for letter in self._first_letters:
                if letter in message["content"]:
                    message["content"] = self._hidden(message["content"], found)
                    break
        if conversation.tools:
            conversation.tools = self._hidden(conversation.tools, found)
        return bool(found)

    def swap(self, text: str, bounds: list[int]) -> tuple[str, list[int]]:
        pieces = [
            self._either.sub(lambda match: self._swapped[match[0]], text[begin:end])
            for begin, end in pairwise([0, *bounds, len(text)])
        ]
        return "".join(pieces), list(accumulate(map(len, pieces[:-1])))

    def _hidden(self, value: Any, found: list[str]) -> Any:
        if isinstance(value, str):
            if not self._tokens.search(value):
                return value
            found.append(value)
            return self._tokens.sub(lambda match: self.aliases[match[0]], value)
        if isinstance(value, dict):
            return {self._hidden(key, found): self._hidden(v, found) for key, v in value.items()}
        return [self._hidden(v, found) for v in value] if isinstance(value, list) else value
