"""Decorators that add several click options at once."""

from collections.abc import Callable, Mapping
from functools import reduce, wraps
from typing import Any

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def stacked(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


def gathered(group: str, options: Mapping[str, Decorator]) -> Decorator:
    """Add options, by parameter name. The command gets those that were given as one dictionary, named `group`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_group(**values: Any) -> Any:
            given = {name: value for name in options if (value := values.pop(name)) is not None}
            return command(**values, **{group: given})

        return stacked(*options.values())(with_group)

    return decorate
