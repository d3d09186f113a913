"""A linter for regression datasets."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from regcheck.api.face import *  # noqa: F403
    from regcheck.plugin.face import *  # noqa: F403
else:
    # Loaded on first use, so that `regcheck --help` does not wait for NumPy, nor a rule for the API.
    _FACES = ("regcheck.plugin.face", "regcheck.api.face")

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return sorted(name for face in _FACES for name in dir(import_module(face)) if name[0] != "_")
        for face in _FACES if name[0] != "_" else ():
            if hasattr(module := import_module(face), name):
                return getattr(module, name)
        raise AttributeError(f"module 'regcheck' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
