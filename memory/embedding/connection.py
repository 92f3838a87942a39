"""Telling why the model hub could not be reached, and what to do about it."""

import ssl
import urllib.parse
import urllib.request
from collections.abc import Iterator

from memory.support.text import one_line

_RETRY = "then run `memory index`."
_CHECK_PROXY = f"Check HTTPS_PROXY and ALL_PROXY, {_RETRY}"


def connection_failure(error: Exception, address: str) -> str:
    """Why a request to `address` failed, as the end of a sentence, and then the fix."""
    from huggingface_hub.errors import OfflineModeIsEnabled

    if isinstance(error, OfflineModeIsEnabled):
        return f"HF_HUB_OFFLINE forbids the download. Unset it, {_RETRY}"
    if cause := proxy_or_tls_failure(error):
        return cause
    if _goes_through_proxy(address):
        # The error's own text is left out, because it may quote the proxy's password.
        kind = type(error).__name__
        return f"the model hub cannot be reached through the proxy ({kind}). {_CHECK_PROXY}"
    return (
        "the model hub is out of reach (offline?). "
        "Run `memory index` once with a network connection."
    )


def proxy_or_tls_failure(error: Exception) -> str:
    """The cause and the fix, if the error itself shows that a proxy or TLS is at fault."""
    for cause in _with_causes(error):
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
    return ""


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _goes_through_proxy(address: str) -> bool:
    parts = urllib.parse.urlsplit(address)
    is_set = {parts.scheme, "all"} & urllib.request.getproxies().keys()
    return bool(is_set) and not urllib.request.proxy_bypass(parts.hostname or "")
