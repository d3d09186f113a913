"""What a fitted model says of itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Model:
    name: str
