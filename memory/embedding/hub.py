"""Getting a model's files: from a folder, the hub's local cache, or the hub."""

import contextlib
import os
import ssl
import urllib.parse
import urllib.request
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from memory.embedding.models import DEFAULT_MODEL, DEFAULT_REVISION, Notify, silence_telemetry
from memory.errors import HalflifeError
from memory.support.files import cache_folder, write_atomic
from memory.support.text import one_line

RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
_REVISIONS = {DEFAULT_MODEL: DEFAULT_REVISION, RERANKER: "1427fd652930e4ba29e8149678df786c240d8825"}
DATA_FILES = ("*.json", "*.safetensors", "*.txt", "*.model")
"""Configuration, weights and vocabularies. Code and pickles are never fetched."""
_OTHER_RUNTIMES = ("onnx/*", "openvino/*")
_PROBE_TIMEOUT_SECONDS = 5.0
_RETRY = "then run `memory index`."
_CHECK_PROXY = f"Check HTTPS_PROXY and ALL_PROXY, {_RETRY}"


def fetch(name: str, *, download: bool, notify: Notify | None = None, fresh: bool = False) -> Path:
    """The folder that holds a model. The network is used only if no local copy is complete."""
    if os.path.isabs(name):
        if not os.path.isdir(name):
            raise HalflifeError("no_model", f"There is no model folder {name}. Check [model] name.")
        return Path(name)
    silence_telemetry()
    # The hub's cache does not tell whether a download that broke off has all the files.
    unfinished = cache_folder() / "downloading" / urllib.parse.quote(name, safe="")
    if not (fresh or unfinished.exists()) and (folder := _cached(name)):
        return folder
    if not download:
        raise HalflifeError("no_model", f"{name} is not downloaded yet. Run `memory index`.")
    from huggingface_hub import constants, get_session, snapshot_download

    try:
        # The client retries for minutes on a dead network, so one short request goes first.
        probe = get_session().head(
            f"{constants.ENDPOINT}/api/models/{name}", timeout=_PROBE_TIMEOUT_SECONDS
        )
        if probe.status_code == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            probe.raise_for_status()
    except Exception as error:
        cause = _connection_failure(error, constants.ENDPOINT)
        raise HalflifeError("no_model", f"{name} is not on this machine, and {cause}") from error
    if cause := _busy(probe):
        raise HalflifeError("no_model", f"{name} is not on this machine, and {cause}")
    if notify:
        notify(f"Downloading {name}. This happens once.")
    try:
        if not _cached(name):
            write_atomic(unfinished, b"")
        with _failing_at_once(name):
            downloaded = snapshot_download(
                name,
                revision=_REVISIONS.get(name),
                allow_patterns=list(DATA_FILES),
                ignore_patterns=list(_OTHER_RUNTIMES),
                force_download=fresh,
                token=False if name in _REVISIONS else None,  # Our own models are public.
                max_workers=1,  # A failure would otherwise wait for the other files.
            )
    except HalflifeError:
        raise
    except Exception as error:
        # The files come from other hosts than the one that answered above.
        cause = _proxy_or_tls_failure(error) or (
            f"{one_line(str(error), 200)} "
            "Check [model] name and the connection, then run `memory index`."
        )
        raise HalflifeError("no_model", f"Could not download {name}: {cause}") from error
    unfinished.unlink(missing_ok=True)
    return Path(downloaded)


@contextlib.contextmanager
def _failing_at_once(name: str) -> Iterator[None]:
    """End a download at the hub's first refusal. Its client would wait and retry for minutes."""
    from huggingface_hub import constants, get_session

    cause = ""

    def check(response: Any) -> None:
        nonlocal cause  # It is kept, since the next file may start before the failure is seen.
        if cause := cause or _busy(response) or _unauthorised(name, response):
            raise HalflifeError("no_model", f"Could not download {name}: {cause}")

    hooks = get_session().event_hooks["response"]
    hooks.append(check)
    # Xet, the hub's other protocol, has a client of its own, which retries and calls no hook.
    was_disabled, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_XET = was_disabled
        hooks.remove(check)


def _busy(response: Any) -> str:
    """The cause and the fix, if the hub limits requests or has a fault of its own."""
    status = response.status_code
    is_busy = status == HTTPStatus.TOO_MANY_REQUESTS or status >= 500
    return f"the model hub answers {status}. Wait a while, {_RETRY}" if is_busy else ""


def _unauthorised(name: str, response: Any) -> str:
    """The cause and the fix of a 401. Without a token, the hub also says that of a wrong name."""
    if response.status_code != HTTPStatus.UNAUTHORIZED:
        return ""
    if name in _REVISIONS:
        fix = "This model is public, so no token is sent. Check HF_ENDPOINT and any proxy"
    elif "Authorization" in response.request.headers:
        fix = "Renew HF_TOKEN or your `hf auth login`"
    else:
        fix = "No token was sent. Set HF_TOKEN if the model is private, or else check its name"
    return f"the model hub refused the credentials (401). {fix}, {_RETRY}"


def _cached(name: str) -> Path | None:
    """The model's folder in the hub's local cache, if it has weights and a vocabulary."""
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json", revision=_REVISIONS.get(name))
    except ValueError as error:
        raise HalflifeError(
            "no_model", f"`{name}` is neither a hub model nor a folder. Check [model] name."
        ) from error
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    has_weights = any(folder.glob("*.safetensors"))
    vocabularies = ("tokenizer.json", "vocab.*", "*.model")
    has_vocabulary = any(any(folder.glob(pattern)) for pattern in vocabularies)
    return folder if has_weights and has_vocabulary else None


def _connection_failure(error: Exception, address: str) -> str:
    """Why a request to `address` failed, as the end of a sentence, and then the fix."""
    from huggingface_hub.errors import OfflineModeIsEnabled

    if isinstance(error, OfflineModeIsEnabled):
        return f"HF_HUB_OFFLINE forbids the download. Unset it, {_RETRY}"
    if cause := _proxy_or_tls_failure(error):
        return cause
    if _goes_through_proxy(address):
        # The error's own text is left out, because it may quote the proxy's password.
        kind = type(error).__name__
        return f"the model hub cannot be reached through the proxy ({kind}). {_CHECK_PROXY}"
    return (
        "the model hub is out of reach (offline?). "
        "Run `memory index` once with a network connection."
    )


def _proxy_or_tls_failure(error: Exception) -> str:
    """The cause and the fix, if the error itself shows that a proxy or TLS is at fault."""
    cause: BaseException | None = error
    while cause:
        text = one_line(str(cause), 200)
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"the server's TLS certificate is not trusted ({text}). If your network inspects "
                f"TLS, name its certificate in SSL_CERT_FILE, {_RETRY}"
            )
        if isinstance(cause, ssl.SSLError):
            return f"TLS failed ({text}). Check HF_ENDPOINT and any proxy or firewall, {_RETRY}"
        if isinstance(cause, ImportError) and "socks" in text.lower():
            return (
                "a SOCKS proxy is set, which needs one more package. Install `socksio` in "
                f"Halflife's environment, {_RETRY}"
            )
        # The hub's client has changed its HTTP library before, so the class is known by its name.
        if type(cause).__name__ == "ProxyError":
            return f"the proxy refused the connection ({text}). {_CHECK_PROXY}"
        cause = cause.__cause__ or cause.__context__
    return ""


def _goes_through_proxy(address: str) -> bool:
    parts = urllib.parse.urlsplit(address)
    is_set = {parts.scheme, "all"} & urllib.request.getproxies().keys()
    return bool(is_set) and not urllib.request.proxy_bypass(parts.hostname or "")
