"""Quicker stand-ins for two tools of the standard library."""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, fields
from typing import Any, Generic, TypeVar, dataclass_transform

Value = TypeVar("Value")


@dataclass_transform(eq_default=False, frozen_default=True)
def record(cls: type[Value]) -> type[Value]:
    """A frozen dataclass that compiles one method where `dataclass` compiles four: see docs/performance.md."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` writes one, slowly
    cls.__repr__, cls.__setattr__ = _show, _set_once  # type: ignore[method-assign]
    return dataclass(cls, eq=False, repr=False)


def _show(self: Any) -> str:
    return (
        f"{type(self).__name__}({', '.join(f'{field.name}={getattr(self, field.name)!r}' for field in fields(self))})"
    )


def _set_once(self: Any, name: str, value: Any) -> None:
    if name in self.__dict__ or name not in self.__dataclass_fields__:
        raise FrozenInstanceError(f"cannot assign to {name}")
    self.__dict__[name] = value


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
