"""Each cloud's file system, with its usual credentials, and its failures in plain words."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from pyarrow import fs

from regcheck.core.classes import lazy
from regcheck.core.errors import RegcheckError
from regcheck.core.limits import is_out_of_memory
from regcheck.core.urls import Url
from regcheck.readers.files import detail

CLOUDS = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs", "az": "az", "abfs": "az", "abfss": "az"}
RETRY_SECONDS = 10  # Google's client would go on for 15 minutes
MISSING = "no such object or folder."
_CAUSES = {  # by the words of the three clients
    r"curl|connect|timed? ?out|resolve host": "the storage cannot be reached, or stopped answering",
    r"access.?denied|permission|forbidden|authenticat|authoriz|credential|accesskey|signature|token|\b40[13]\b": (
        "the storage refused access; check the credentials, and that they may list and read this path"
    ),
    r"no.?such.?bucket|ContainerNotFound": "no such bucket",
}


class Bucket:
    """It pickles as its URL, so that each Dask worker signs in with its own credentials."""

    def __init__(self, url: Url) -> None:
        if url.scheme not in CLOUDS:
            raise RegcheckError(
                f"regcheck reads s3://, gs:// and az:// URLs, and not {url.scheme}://. "
                "Give a local path, or pipe the table to standard input."
            )
        self.url = url._replace(path=url.path.partition("/")[0])
        self.cloud = CLOUDS[url.scheme]
        if not re.fullmatch(r"[\w.-]+", self.url.path):
            raise RegcheckError("the URL does not start with the name of one bucket.")
        # abfss://container@account.dfs.core.windows.net
        self._names_account = self.cloud == "az" and bool(url.login)
        self.name = url.login.partition(":")[0] if self._names_account else self.url.path

    def __reduce__(self) -> tuple[Any, ...]:
        return Bucket, (self.url,)

    @lazy
    def system(self) -> Any:
        if self.cloud == "az":
            return fs.AzureFileSystem(**self._azure_settings())
        url = self.url._replace(scheme=self.cloud, login=quote(unquote(self.url.login), safe=":"))
        if self.cloud == "gs" and "retry_limit_seconds=" not in url.query:
            url = url._replace(query=f"{url.query}&retry_limit_seconds={RETRY_SECONDS}".lstrip("&"))
        return fs.FileSystem.from_uri(str(url))[0]

    def object_store_settings(self) -> dict[str, str]:
        """The same place and credentials for deltalake, which has a client of its own."""
        settings = {"max_retries": "3", "retry_timeout": f"{RETRY_SECONDS}s", "allow_http": "true"}
        query, user, secret = dict(parse_qsl(self.url.query)), *unquote(self.url.login).partition(":")[::2]
        endpoint = query.get("endpoint_override", "")
        endpoint = endpoint if "://" in endpoint else endpoint and f"{query.get('scheme', 'https')}://{endpoint}"
        if self.cloud == "s3":
            settings |= {"aws_region": self.system.region, "aws_endpoint_url": endpoint}
            settings |= {"aws_access_key_id": secret and user, "aws_secret_access_key": secret}
        elif self.cloud == "gs":
            settings |= {"google_base_url": endpoint, "google_skip_signature": "true" if user == "anonymous" else ""}
        else:
            azure = self._azure_settings()
            settings |= {key: azure.get(key, "") for key in ("account_name", "account_key", "sas_token")}
            settings["endpoint"] = _azure_connection().get("BlobEndpoint", "")
        return {key: value for key, value in settings.items() if value}

    def _azure_settings(self) -> dict[str, str]:
        """Arrow reads none of the variables that Azure's own tools and other libraries take."""
        connection = _azure_connection()
        account = self.url.path.partition(".")[0] if self._names_account else ""
        account = account or connection.get("AccountName") or _azure_variable("ACCOUNT_NAME", "ACCOUNT")
        if not account:
            raise RegcheckError("az:// needs the storage account. Set AZURE_STORAGE_ACCOUNT_NAME.")
        settings = {"account_name": account}
        if token := self.url.query or connection.get("SharedAccessSignature") or _azure_variable("SAS_TOKEN"):
            settings["sas_token"] = "?" + token.lstrip("?")
        elif key := connection.get("AccountKey") or _azure_variable("ACCOUNT_KEY", "KEY"):
            settings["account_key"] = key
        if endpoint := connection.get("BlobEndpoint"):
            scheme, host = urlsplit(endpoint)[:2]
            host = host.removeprefix(account) if host.startswith(f"{account}.") else host
            for service in ("blob", "dfs"):
                settings[f"{service}_storage_scheme"] = scheme
                settings[f"{service}_storage_authority"] = host.replace(".blob.", f".{service}.")
        return settings

    @contextmanager
    def asking(self) -> Iterator[None]:
        """The client's error is not chained, because it may quote a credential."""
        try:
            yield
        except FileNotFoundError:
            raise RegcheckError(MISSING) from None
        except Exception as error:
            if isinstance(error, RegcheckError) or is_out_of_memory(error):
                raise
            raise RegcheckError(self._explained(str(error))) from None

    def _explained(self, text: str) -> str:
        for secret in sorted(self._secrets(), key=len, reverse=True):
            text = text.replace(secret, "***")
        text = re.sub(r"^When .*?': (?=AWS)", "", text)  # the key, which the caller names
        cause = next((words for sign, words in _CAUSES.items() if re.search(sign, text, re.IGNORECASE)), None)
        return f"{cause or 'the storage failed'} ({detail(text)})"

    def _secrets(self) -> set[str]:
        given = [*self.url.login.split(":"), *(v for k, v in parse_qsl(self.url.query) if k != "endpoint_override")]
        is_secret = re.compile("(AWS|AZURE|GOOGLE)_.*(KEY|SECRET|TOKEN).*").fullmatch
        given += [value for name, value in os.environ.items() if is_secret(name)]
        # A short value, such as the "r" of sp=r, is no secret and occurs everywhere.
        return {form for value in given if len(value) > 7 for form in (value, unquote(value), quote(value, safe=""))}


def _azure_connection() -> dict[str, str]:
    parts = _azure_variable("CONNECTION_STRING").split(";")
    return {key: value for key, _, value in (part.partition("=") for part in parts)}


def _azure_variable(*names: str) -> str:
    return next(filter(None, (os.environ.get(f"AZURE_STORAGE_{name}") for name in names)), "")
