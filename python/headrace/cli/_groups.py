import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows each parameter that is a dataclass to Typer as that class's fields."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation
        for each in parameters
        if dataclasses.is_dataclass(each.annotation)
    }

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(*(given.pop(field.name) for field in dataclasses.fields(group)))
        command(**given)

    shown = [each for each in parameters if each.name not in groups]
    keyword = inspect.Parameter.KEYWORD_ONLY
    shown += [
        inspect.Parameter(field.name, keyword, default=None, annotation=field.type)
        for group in groups.values()
        for field in dataclasses.fields(group)
    ]
    run.__annotations__ = {each.name: each.annotation for each in shown}
    vars(run)["__signature__"] = inspect.Signature(shown)
    return run
