"""Tables that a URL names. A URL may hold credentials, so users are shown only what `shown` leaves of it."""

import re
from typing import NamedTuple

_URL = re.compile(
    r"""(?P<scheme>[a-z][a-z0-9+]+)://
    (?: (?P<login> [^/:?@]* : [^?@]* (?:@[^/?@]*)* | [^/?]* ) @ )?  # a secret key may hold a slash
    (?P<path>.*?)
    (?: \? (?P<query> [\w.-]+ = .* ) )?  # any other question mark is a glob's
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


class Url(NamedTuple):
    scheme: str
    login: str
    path: str  # the bucket and the key, as they are stored: nothing in them is percent-encoded
    query: str

    @classmethod
    def of(cls, text: str) -> "Url":
        parts = _URL.fullmatch(text)
        if parts is None:
            raise ValueError("not a URL")
        return cls(parts["scheme"].lower(), parts["login"] or "", parts["path"].rstrip("/"), parts["query"] or "")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.login and self.login + '@'}{self.path}{self.query and '?' + self.query}"

    def __repr__(self) -> str:
        return shown(str(self))


def is_url(place: object) -> bool:
    return isinstance(place, str) and _URL.fullmatch(place) is not None


def shown(place: str) -> str:
    """A path as it is, and a URL without its login and its query."""
    if not is_url(place):
        return place
    url = Url.of(place)
    is_container = url.scheme in ("az", "abfs", "abfss") and ":" not in url.login  # abfss://container@account.…
    return str(url._replace(login=url.login if is_container else "", query=""))


def without_secrets(text: str) -> str:
    """Any text, with each URL in it as `shown`."""
    return re.sub(r"[a-zA-Z][a-zA-Z0-9+]{1,15}://[^\s'\"]+", lambda url: shown(url[0]), text)
