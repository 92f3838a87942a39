"""A failed download names its cause. The hub and the proxy are servers on loopback."""

import contextlib
import importlib.util
import os
import socket
import ssl
import threading
from datetime import UTC, datetime

import huggingface_hub.constants
import pytest

from memory.embedding import hub
from memory.errors import HalflifeError


@pytest.fixture
def serve():
    """The address of a server that hands one connection to `handle`, or of a closed port."""
    sockets = []

    def serve(handle=None):
        server = socket.socket()
        sockets.append(server)
        server.bind(("127.0.0.1", 0))
        if handle:
            server.listen()
            threading.Thread(target=lambda: handle(server.accept()[0]), daemon=True).start()
        return f"127.0.0.1:{server.getsockname()[1]}"

    yield serve
    for server in sockets:
        server.close()


@pytest.fixture
def failure(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)

    def failure(endpoint, proxy=None):
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", endpoint)
        if proxy:
            monkeypatch.setenv("ALL_PROXY", proxy)
        huggingface_hub.close_session()
        with pytest.raises(HalflifeError) as raised:
            hub.fetch("cellar/barrels", download=True)
        assert raised.value.code == "no_model"
        assert "offline?" not in raised.value.message
        return raised.value.message

    yield failure
    huggingface_hub.close_session()


def answering(status):
    def handle(connection):
        with connection:
            connection.recv(65536)
            connection.sendall(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n".encode())

    return handle


def test_a_proxy_is_named_and_its_password_is_not(serve, failure):
    for scheme in ("http", "https"):
        proxy = f"http://ann:walnut@{serve(answering('407 Log in'))}"
        message = failure(f"{scheme}://{serve()}", proxy)
        assert "proxy" in message
        assert "walnut" not in message
    assert "through the proxy" in failure(f"https://{serve()}", f"http://{serve()}")


def test_a_socks_proxy_is_named(serve, failure):
    told = "through the proxy" if importlib.util.find_spec("socksio") else "Install `socksio`"
    assert told in failure(f"https://{serve()}", f"socks5://{serve()}")


def test_a_server_that_speaks_no_tls_is_named(serve, failure):
    assert "TLS failed" in failure(f"https://{serve(answering('400 Bad'))}")


def test_an_untrusted_certificate_is_named(serve, failure, tmp_path):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=cellar")
    dates = (datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates)
    pem = serialization.Encoding.PEM
    (tmp_path / "own.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + builder.sign(key, hashes.SHA256()).public_bytes(pem)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "own.pem")

    def handle(connection):
        with contextlib.suppress(OSError), context.wrap_socket(connection, server_side=True):
            pass

    assert "SSL_CERT_FILE" in failure(f"https://{serve(handle)}")


def test_the_offline_switch_is_named(serve, failure, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE" in failure(f"http://{serve()}")
