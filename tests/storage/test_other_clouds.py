"""Google's and Azure's clients against a small mock of each service. A given login keeps them from looking for one."""

import json
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import pytest
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

import regcheck

DATE = "Mon, 01 Jan 2024 00:00:00 GMT"


def ranged(request, content, headers):
    span = request.headers.get("x-ms-range") or request.headers.get("Range")
    if not span:
        return Response(content, headers=headers)
    start, last = span.removeprefix("bytes=").split("-")
    part = content[int(start) : int(last or len(content)) + 1]
    whole = f"bytes {start}-{int(start) + len(part) - 1}/{len(content)}"
    return Response(part, 206, headers | {"Content-Range": whole})


@pytest.fixture
def table(healthy):
    frame = healthy()
    return frame.to_parquet(), regcheck.stats(frame, target="y").to_dict()


@Request.application
def google(request):
    content = Path("table.parquet").read_bytes()
    if request.path.endswith("/b/box/o"):
        return Response("{}")
    if not request.path.endswith("/b/box/o/data/table.parquet"):
        return Response('{"error": {"code": 404, "message": "No such object"}}', 404)
    if request.args.get("alt") == "media":
        return ranged(request, content, {})
    about = {"bucket": "box", "name": "data/table.parquet", "size": str(len(content)), "generation": "1"}
    return Response(json.dumps(about | {"etag": "a"}))


def test_google(table):
    """The mock has a process of its own, because this client waits for some answers without freeing Python's lock."""
    content, expected = table
    Path("table.parquet").write_bytes(content)
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as mock:
        try:
            url = f"gs://anonymous@box/data/{{}}?scheme=http&endpoint_override=127.0.0.1:{int(mock.stdout.readline())}"
            assert regcheck.stats(url.format("table.parquet"), target="y").to_dict() == expected
            with pytest.raises(regcheck.RegcheckError, match="no such object"):
                regcheck.stats(url.format("gone.parquet"))
        finally:
            mock.kill()


@pytest.mark.parametrize("url", ["az://box/table.parquet", "abfss://box@me.dfs.core.windows.net/table.parquet"])
def test_azure(serve, table, monkeypatch, url):
    content, expected = table
    headers = {"ETag": '"a"', "Last-Modified": DATE, "x-ms-creation-time": DATE, "x-ms-blob-type": "BlockBlob"}
    listing = (
        '<?xml version="1.0"?><EnumerationResults ServiceEndpoint="" ContainerName="box"><Blobs><Blob>'
        f"<Name>table.parquet</Name><Properties><Last-Modified>{DATE}</Last-Modified>"
        f"<Content-Length>{len(content)}</Content-Length><BlobType>BlockBlob</BlobType></Properties>"
        "</Blob></Blobs><NextMarker/></EnumerationResults>"
    )

    @Request.application
    def storage(request):
        if not request.headers.get("Authorization", "").startswith("SharedKey me:"):
            return Response(status=403, headers={"x-ms-error-code": "AuthenticationFailed"})
        if request.args.get("action") == "getAccessControl":
            return Response(status=400, headers={"x-ms-error-code": "HierarchicalNamespaceNotEnabled"})
        if request.args.get("comp") == "list":
            return Response(listing, content_type="application/xml")
        assert request.path == "/me/box/table.parquet"
        return ranged(request, content, headers | {"x-ms-server-encrypted": "true"})

    with serve(storage) as address:
        login = f"AccountName=me;BlobEndpoint=http://{address}/me"
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"{login};AccountKey={b64encode(b'a key').decode()}")
        assert regcheck.stats(url, target="y").to_dict() == expected
        with pytest.raises(regcheck.RegcheckError, match="refused access") as caught:
            regcheck.stats(f"{url}?sv=2024&sig=thesignature")
        assert "thesignature" not in str(caught.value)


def test_azure_needs_an_account():
    with pytest.raises(regcheck.RegcheckError, match="Set AZURE_STORAGE_ACCOUNT_NAME"):
        regcheck.stats("az://box/table.parquet")


if __name__ == "__main__":
    server = make_server("127.0.0.1", 0, google, threaded=True)
    print(server.port, flush=True)
    server.serve_forever()
