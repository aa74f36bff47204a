"""Renders a chat template as Transformers does, and notes which message each part is for."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from headrace.chat._records import Message

type Spans = dict[int, list[tuple[int, int]]]
"""By the `id` of a message, the stretches of text that were written for it."""

_OUTPUT = "headrace_output"


class _Generation(Extension):
    """Masks do not need these markers, but templates may have them."""

    tags: ClassVar[set[str]] = {"generation"}  # type: ignore[misc]

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


class _LoopTracer(NodeTransformer):
    """Has loops add to the output's pieces: True as they start, `(item,)`, and False at their end.

    Those whose text is collected in a value are left alone, since it is not yet in the output.
    """

    def visit_For(self, node: nodes.For) -> Any:
        if node.recursive or not isinstance(node.target, nodes.Name):
            return node
        self.generic_visit(node)
        node.body.insert(0, self._note(nodes.Tuple([self._item(node, node.target.name)], "load")))
        return [self._note(nodes.Const(True)), node, self._note(nodes.Const(False))]

    def visit_Macro(self, node: nodes.Node) -> nodes.Node:
        return node

    visit_AssignBlock = visit_CallBlock = visit_FilterBlock = visit_Block = visit_Macro

    @staticmethod
    def _item(loop: nodes.For, name: str) -> nodes.Expr:
        """What a round is about: the loop's variable, or the `messages[i]` that it stands for."""
        variable = nodes.Name(name, "load")
        if isinstance(loop.iter, nodes.Call) and getattr(loop.iter.node, "name", "") == "range":
            for use in loop.find_all(nodes.Getitem):
                if use.arg == variable and isinstance(use.node, nodes.Name):
                    items = nodes.Filter(use.node, "default", [nodes.Const(())], [], None, None)
                    return nodes.Getitem(items, variable, "load")
        return variable

    @staticmethod
    def _note(event: nodes.Expr) -> nodes.Node:
        return nodes.ExprStmt(
            nodes.Filter(nodes.Name(_OUTPUT, "load"), _OUTPUT, [event], [], None, None)
        )


class _Sandbox(ImmutableSandboxedEnvironment):
    """The same rules, in half the time: they go by an object's type, so each is worked out once."""

    def __init__(self) -> None:
        super().__init__(
            trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
        )
        self._verdicts: dict[tuple[type, str], bool] = {}

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if (verdict := self._verdicts.get((type(obj), attr))) is None:
            verdict = self._verdicts[type(obj), attr] = super().is_safe_attribute(obj, attr, value)
        return verdict

    def getattr(self, obj: Any, attribute: str) -> Any:
        if type(obj) is dict and attribute in ("role", "content") and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _to_json(value: object, ensure_ascii: bool = False, indent: Any = None, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, **options)


class TracedTemplate:
    def __init__(self, source: str, variables: Mapping[str, Any]) -> None:
        sandbox = _Sandbox()
        sandbox.filters |= {"tojson": _to_json, _OUTPUT: list.append}
        tree = _LoopTracer().visit(sandbox.parse(source)).set_environment(sandbox).set_lineno(1)
        self._template = sandbox.from_string(tree)
        self._variables = {
            **sandbox.globals,
            "raise_exception": _refuse,
            "strftime_now": datetime.now().strftime,
            "tools": None,
            "documents": None,
            "add_generation_prompt": False,
            **variables,
        }

    def render(self, messages: list[Message], tools: list[Any] | None) -> tuple[str, Spans]:
        output: list[Any] = []
        variables = {**self._variables, "messages": messages, _OUTPUT: output}
        if tools:
            variables["tools"] = tools
        context = self._template.new_context(variables, shared=True)
        for piece in self._template.root_render_func(context):
            output.append(piece)

        spans: Spans = {id(message): [] for message in messages}
        texts = []
        length = start = 0
        owner: list[tuple[int, int]] | None = None
        outer = []
        for piece in output:
            if isinstance(piece, str):
                texts.append(piece)
                length += len(piece)
            elif piece is True:
                outer.append(owner)
            else:
                if owner is not None and length > start:
                    goes_on = owner and owner[-1][1] == start
                    owner.append((owner.pop()[0] if goes_on else start, length))
                start = length
                owner = spans.get(id(piece[0]), outer[-1]) if piece else outer.pop()
        return "".join(texts), spans
