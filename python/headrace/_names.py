from collections.abc import Iterable

from headrace._errors import UsageError

type Names = str | Iterable[str]


def as_names(names: Names) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in listed:
        if not isinstance(name, str):
            raise UsageError(f"columns are chosen by name, and {name!r} is not one")
    return listed
