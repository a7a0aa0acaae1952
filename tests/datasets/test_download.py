"""Downloads, from a server on this computer that misbehaves as real ones do."""

import gzip
import hashlib
import ssl
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from pycnn import InputError
from pycnn.datasets import catalog, load
from tests.helpers import idx_bytes, stripes

X, Y = stripes(30, 10)
FILES = {name: idx_bytes(X[..., 0] if "images" in name else Y) for name in catalog.FASHION.files}
FOLDER = Path(".cache/fashion-mnist")
CHUNK = 1000  # bytes that a host sends before it drops the line
FAULTS = {
    "refuses": "Forbidden",
    "hangs-up": "closed",
    "stalls": "timed out",
    "truncates": "cut off",
    "html": "web page",
    "other": "wrong checksum",
}


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        _, manner, name = self.path.split("/")
        self.server.asked.append(manner)
        body = {"html": b"<HTML>Sign in</HTML>", "other": b"data"}.get(
            manner, gzip.compress(FILES[name], mtime=0)
        )
        if manner == "refuses":
            self.send_error(403)
        elif manner == "redirects":
            self.send_response(302)
            self.send_header("Location", f"/drops/{name}")
            self.end_headers()
        elif manner == "drops":
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", len(body) - start)
            self.end_headers()
            self.wfile.write(body[start : start + CHUNK])
        elif manner == "stalls":
            self.server.over.wait(20)
        elif manner != "hangs-up":
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body[:20] if manner == "truncates" else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def serve(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Host)
    server.asked, server.over = [], threading.Event()
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(catalog, "TIMEOUT", 1)

    def serve(*manners):
        hosts = [f"http://127.0.0.1:{server.server_port}/{manner}/" for manner in manners]
        sums = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
        remote = catalog.FASHION._replace(hosts=hosts, files=sums)
        monkeypatch.setattr(catalog, "FASHION", remote)
        monkeypatch.setitem(catalog.REMOTE, "fashion-mnist", remote)
        return server.asked

    yield serve
    server.over.set()
    server.shutdown()
    server.server_close()


def test_the_next_host_is_tried_and_the_cache_is_used_afterwards(serve):
    asked = serve("refuses", "truncates", "html", "good")
    for _ in range(2):
        data = load("fashion-mnist")
        assert_array_equal(data.train.images, X)
        assert data.classes[9] == "Ankle boot" and asked.count("good") == 4
    assert {path.name for path in FOLDER.iterdir()} == set(FILES)


def test_when_all_fail_each_is_listed_and_nothing_is_left(serve):
    serve(*FAULTS)
    with pytest.raises(InputError) as refusal:
        load("fashion-mnist")
    _, *lines, advice = str(refusal.value).splitlines()
    for line, (manner, reason) in zip(lines, FAULTS.items(), strict=True):
        assert f"/{manner}/" in line and reason in line
    assert str(FOLDER) in advice and not list(FOLDER.iterdir())


def test_a_folder_filled_by_hand_is_verified_and_left_alone(serve):
    asked = serve("good")
    FOLDER.mkdir(parents=True)
    for name, content in FILES.items():
        (FOLDER / name.removesuffix(".gz")).write_bytes(content)
    assert len(load("fashion-mnist").test) == 30
    assert not asked and len(list(FOLDER.iterdir())) == 4
    (FOLDER / "train-labels-idx1-ubyte").write_bytes(idx_bytes(Y[::-1]))
    with pytest.raises(InputError, match=r"train-labels.*checksum"):
        load("fashion-mnist")


def test_a_certificate_error_gets_a_hint(serve, monkeypatch):
    def refuse(url, timeout):
        raise urllib.error.URLError(ssl.SSLError(1, "[SSL: CERTIFICATE_VERIFY_FAILED]"))

    serve("good")
    monkeypatch.setattr(urllib.request, "urlopen", refuse)
    with pytest.raises(InputError, match="Install Certificates"):
        load("fashion-mnist")


def test_a_download_goes_on_where_it_was_dropped_even_after_a_redirect(serve):
    asked = serve("redirects")
    assert_array_equal(load("fashion-mnist").train.images, X)
    assert asked.count("drops") > 8 and {path.name for path in FOLDER.iterdir()} == set(FILES)


@pytest.mark.parametrize("spoiled", [False, True])
def test_a_stopped_download_goes_on_the_next_time(serve, spoiled):
    def stop(task, share):
        raise KeyboardInterrupt

    serve("drops")
    with pytest.raises(KeyboardInterrupt):
        load("fashion-mnist", progress=stop)
    (draft,) = FOLDER.iterdir()
    if spoiled:
        draft.write_bytes(b"wrong")
    shares = []
    assert len(load("fashion-mnist", progress=lambda task, share: shares.append(share)).test) == 30
    assert spoiled or shares[0] > 1.5 * CHUNK / len(gzip.compress(next(iter(FILES.values()))))
    assert {path.name for path in FOLDER.iterdir()} == set(FILES)
