"""Quicker stand-ins for two tools of the standard library."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, dataclass_transform

Value = TypeVar("Value")


@dataclass_transform(eq_default=False, frozen_default=True)
def record(cls: type[Value]) -> type[Value]:
    """A dataclass with only `__init__`, frozen for the type checker. The other methods cost a small run 20 ms."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` writes one, slowly
    return dataclass(cls, eq=False, repr=False)


class lazy(Generic[Value]):
    """Python 3.11's `cached_property` holds one lock for all instances, which would serialise the row scan."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
