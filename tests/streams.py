"""A camera for tests: a real stream, served over HTTP on loopback.

with Stream(pictures) as stream, Camera(stream.url) as camera:
    stream.drop()                  # hangs up, and turns new callers away
    stream.stall()                 # stays connected, and sends nothing
    stream.resume(other_pictures)  # after a drop, these may have another size
"""

import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Thread

import av

KINDS = {  # container, encoder, pixel format, the encoder's options, content type
    "mjpeg": ("mpjpeg", "mjpeg", "yuvj420p", {"qmax": "3"}, "multipart/x-mixed-replace;boundary=ffmpeg"),
    "h264": ("mpegts", "libx264", "yuv420p", {"preset": "ultrafast", "tune": "zerolatency", "g": "15"}, "video/mp2t"),
}


class Stream:
    """Each caller gets `pictures` (RGB arrays) from the first, at `rate`, and then the last one over and over.

    `login` is "user:password". `sent` holds the time.monotonic() at which each of the latest caller's frames left.
    """

    def __init__(self, pictures, kind="mjpeg", rate=30, login=None, tls=None):
        self.pictures, self.kind, self.rate, self.login = pictures, kind, rate, login
        self.state = "live"
        self.sent = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stream = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = (
            f"{'https' if tls else 'http'}://{f'{login}@' if login else ''}127.0.0.1:{self._server.server_port}/live"
        )
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def drop(self):
        self.state = "dropped"

    def stall(self):
        self.state = "stalled"

    def resume(self, pictures=None):
        self.pictures = self.pictures if pictures is None else pictures
        self.state = "live"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.drop()
        self._server.shutdown()
        self._server.server_close()

    def play(self, caller):
        layout, encoder, pixel_format, options, _ = KINDS[self.kind]
        pictures, sent = self.pictures, []
        self.sent = sent
        with av.open(caller, "w", layout, {"flush_packets": "1", "max_delay": "0"}) as container:
            video = container.add_stream(encoder, self.rate, options)
            codec = video.codec_context
            codec.height, codec.width = pictures[0].shape[:2]
            codec.pix_fmt, codec.thread_count = pixel_format, 1
            due = time.monotonic()
            for index in count():
                packets = video.encode(av.VideoFrame.from_ndarray(pictures[min(index, len(pictures) - 1)], "rgb24"))
                time.sleep(max(0, due - time.monotonic()))
                while self.state == "stalled":
                    time.sleep(0.01)
                if self.state == "dropped" or caller.gone:
                    return
                sent.append(time.monotonic())
                container.mux(packets)
                due = max(due + 1 / self.rate, sent[-1])


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True
    gone = False

    def do_GET(self):
        stream = self.server.stream
        if stream.state == "dropped":
            self.send_error(503)
        elif stream.login and self.headers["Authorization"] != f"Basic {b64encode(stream.login.encode()).decode()}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
        else:
            self.send_response(200)
            self.send_header("Content-Type", KINDS[stream.kind][-1])
            self.end_headers()
            stream.play(self)

    def write(self, data):
        """For the muxer, which would print a traceback if the caller's hanging up reached it."""
        try:
            self.wfile.write(data)
        except OSError:
            self.gone = True

    def log_message(self, *_):
        pass
