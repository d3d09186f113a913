"""A real S3 server on this machine. With keys, a region and an endpoint set, no client asks any other address."""

import itertools
import json
import logging
import os
import socket
import threading
from contextlib import contextmanager

import boto3
import pytest
from click.testing import CliRunner
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from regcheck.cli.commands import regcheck

SETTINGS = {
    "AWS_ACCESS_KEY_ID": "TESTKEYID",
    "AWS_SECRET_ACCESS_KEY": "test/secret+key",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "127.0.0.1",
}
NUMBERS = itertools.count()


@contextmanager
def serving(application):
    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"127.0.0.1:{server.port}"
    finally:
        server.shutdown()


class Watched:
    """moto, with the size of each range that it sends. `change` may alter a range on its way."""

    def __init__(self):
        self.moto, self.sent, self.change = DomainDispatcherApplication(create_backend_app), [], None

    def __call__(self, environ, start_response):
        body = b"".join(self.moto(environ, start_response))
        if "HTTP_RANGE" in environ:
            self.sent.append(len(body))
            body = self.change(body) if self.change else body
        return [body]


class Bucket:
    def __init__(self, server):
        self.server, self.name = server, f"bucket-{next(NUMBERS)}"
        self.url = f"s3://{self.name}"
        server.client.create_bucket(Bucket=self.name)
        server.sent, server.change = [], None

    def put(self, key, content):
        self.server.client.put_object(Bucket=self.name, Key=key, Body=content)
        return f"{self.url}/{key}"

    def upload(self, path):
        for file in [path] if path.is_file() else filter(os.path.isfile, path.rglob("*")):
            self.put(file.relative_to(path.parent).as_posix(), file.read_bytes())
        return f"{self.url}/{path.name}"


@pytest.fixture(scope="package")
def server():
    with pytest.MonkeyPatch.context() as patch, serving(watched := Watched()) as address:
        for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
            patch.delenv(name)
        for name, value in (SETTINGS | {"AWS_ENDPOINT_URL": f"http://{address}"}).items():
            patch.setenv(name, value)
        watched.address, watched.client = address, boto3.client("s3", endpoint_url=f"http://{address}")
        yield watched


@pytest.fixture(autouse=True)
def bucket(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    return Bucket(server)


@pytest.fixture
def serve():
    return serving


@pytest.fixture
def closed_port():
    with socket.socket() as bound:  # and not listening
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def cli():
    return lambda *args: CliRunner().invoke(regcheck, args, catch_exceptions=False)


@pytest.fixture
def linted(cli):
    """By path, the rows and the rules that fired."""

    def lint(*args):
        run = cli("lint", "--format", "json", "--select", "exact-dependency,split-overlap", *args)
        assert run.exit_code in (0, 1), run.stderr
        tables = json.loads(run.stdout)["tables"]
        return {table["path"]: (table["rows"], *(found["rule"] for found in table["findings"])) for table in tables}

    return lint
