"""Quicker stand-ins for two tools of the standard library."""

from collections.abc import Callable
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, fields
from typing import Any, Generic, NoReturn, TypeVar, dataclass_transform

Value = TypeVar("Value")


@dataclass_transform(eq_default=False, frozen_default=True)
def record(cls: type[Value]) -> type[Value]:
    """A frozen dataclass without `==`, whose methods need no compiling: see docs/performance.md."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` writes one, slowly
    own = fields(dataclass(cls, init=False, eq=False, repr=False))  # type: ignore[arg-type]
    names, finish = [field.name for field in own], getattr(cls, "__post_init__", None)

    def start(self: Any, *values: Any, **named: Any) -> None:
        state = vars(self)
        state.update(zip(names, values, strict=False))
        for field in own[len(values) :]:
            state[field.name] = named.pop(field.name) if field.name in named else _default(field)
        if named or len(values) > len(own):
            raise TypeError(f"{cls.__name__} takes each of {', '.join(names)} once, and nothing else")
        if finish:
            finish(self)

    cls.__init__, cls.__repr__, cls.__setattr__ = start, _show, _refuse  # type: ignore[method-assign]
    return cls


def _default(field: Field[Any]) -> Any:
    if field.default is MISSING and field.default_factory is MISSING:
        raise TypeError(f"{field.name} is missing")
    return field.default if field.default_factory is MISSING else field.default_factory()


def _show(self: Any) -> str:
    return (
        f"{type(self).__name__}({', '.join(f'{field.name}={getattr(self, field.name)!r}' for field in fields(self))})"
    )


def _refuse(self: Any, name: str, value: Any) -> NoReturn:
    raise FrozenInstanceError(f"cannot assign to {name}")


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
