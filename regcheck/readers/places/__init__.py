"""Where a file or a folder lives: on this machine, or in a cloud's bucket."""

from regcheck.core.urls import is_url
from regcheck.readers.places.local import Local, Place

__all__ = ["Local", "Place", "place_at"]


def place_at(text: str) -> Place:
    if not is_url(text):
        return Local(text)
    from regcheck.readers.places.cloud import Remote

    return Remote.at(text)
