"""What a user's word for a camera means: how to open it, and what to call it in public."""

import re
import ssl
import sys
import warnings
from pathlib import Path

import av
from av.container import InputContainer
from av.device import enumerate_input_devices
from av.error import UnusedOptionWarning

from berrysight.core.errors import VideoError

TIMEOUT = 5.0  # seconds of silence after which a connection is given up
# Not "nobuffer", which throws the first key frame away, nor "low_delay", which puts B-frames out of order.
LOW_LATENCY = {"fflags": "-genpts", "analyzeduration": "100000", "fpsprobesize": "0"}
NETWORK = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls,crypto",
    "rtsp_transport": "tcp",  # UDP loses packets on farm Wi-Fi, and each loss smears a second of video
    "allowed_media_types": "video",
}


def public_name(source: str) -> str:
    """The source without its login and its parameters, either of which may hold a password."""
    scheme = match[0] if (match := re.match(r"\w+://", source)) else ""
    login, _, place = source.removeprefix(scheme).rpartition("@")
    if re.search("[?=]", login):  # the @ may belong to a parameter, and then what follows it is secret too
        return f"{scheme}..."
    # Some cameras take their parameters in the path: /user=admin&password=...
    return scheme + re.sub(r"([?#;]|[^/?#;]*=).*", "", place, flags=re.DOTALL)


def open_source(source: str, insecure: bool) -> InputContainer:
    av.logging.set_level(None)  # FFmpeg's log lines quote addresses and logins
    # Every protocol's options are always given, since an address may redirect to another protocol.
    warnings.filterwarnings("ignore", category=UnusedOptionWarning, module=__name__)
    scheme, separator, rest = source.partition("://")
    if not separator:
        device, driver, options = _webcam(source)
        return av.open(device, "r", driver, container_options=LOW_LATENCY | options, timeout=TIMEOUT)
    if scheme.lower() not in ("rtsp", "rtsps", "http", "https"):
        raise VideoError("an address must start with rtsp://, rtsps://, http:// or https://")
    address = f"{scheme.lower()}://{rest}"
    # Left to itself, FFmpeg takes any certificate, and its build does not know where this system's authorities are.
    authorities = ssl.get_default_verify_paths().cafile
    trust = {"tls_verify": str(int(not insecure))} | ({"ca_file": authorities} if authorities else {})
    return av.open(address, container_options=LOW_LATENCY | NETWORK | trust, timeout=TIMEOUT)


def _webcam(source: str) -> tuple[str, str, dict[str, str]]:
    """The device, FFmpeg's driver for it, and that driver's options."""
    if sys.platform == "darwin":
        return source, "avfoundation", {"framerate": "30"}  # the default of 29.97 is one that cameras refuse
    if sys.platform == "win32":
        if source.isdecimal():
            names = [device.name for device in enumerate_input_devices("dshow") if "video" in device.media_types]
            if int(source) >= len(names):
                raise VideoError("no such webcam")
            source = names[int(source)]
        return f"video={source}", "dshow", {}
    if not source.isdecimal() and not source.startswith("/dev/"):
        raise VideoError("not a webcam's number, a device such as /dev/video0, or an rtsp:// or http:// address")
    device = f"/dev/video{source}" if source.isdecimal() else source
    if not Path(device).exists():
        raise VideoError(f"no such webcam: there is no {device}")
    return device, "v4l2", {}
