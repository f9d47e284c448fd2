"""The servers behind the tests of secrets: an API, git, and npm and Python registries.

usage: site.py TOKEN, in an empty folder. Prints the HTTPS and the HTTP port, and goes on in the
background. Makes ca.pem, and adds a line to the file `seen` for each request.
"""
import base64
import gzip
import hashlib
import http.server
import io
import json
import os
import ssl
import struct
import subprocess
import sys
import tarfile
import socketserver
import threading
import zipfile

TOKEN = sys.argv[1]
NAMES = "DNS:api.test,DNS:other.test,IP:203.0.113.7"
released = threading.Semaphore(0)


def certify(name, *options):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/O=" + name, "-keyout",
                    name + ".key", "-out", name + ".pem", *options],
                   check=True, capture_output=True)


def npm_tarball():
    files = {"package.json": '{"name": "@team/greet", "version": "1.0.0"}',
             "index.js": 'module.exports = "from npm"'}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo("package/" + name)
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(packed.getvalue(), mtime=0)


def wheel():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("greet.py", "word = 'from pip'")
        archive.writestr("greet-1.0.dist-info/METADATA",
                         "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n")
        archive.writestr("greet-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("greet-1.0.dist-info/RECORD", "")
    return packed.getvalue()


def packages():
    tarball = npm_tarball()
    version = {"name": "@team/greet", "version": "1.0.0", "dist": {
        "tarball": "https://api.test/npm/greet.tgz", "shasum": hashlib.sha1(tarball).hexdigest()}}
    return {
        "/npm/@team%2fgreet": json.dumps({"name": "@team/greet", "dist-tags": {"latest": "1.0.0"},
                                          "versions": {"1.0.0": version}}).encode(),
        "/npm/greet.tgz": tarball,
        "/simple/greet/": b'<!DOCTYPE html><a href="greet-1.0-py3-none-any.whl">greet</a>',
        "/simple/greet/greet-1.0-py3-none-any.whl": wheel(),
    }


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def credentials(self):
        value = self.headers["Authorization"] or self.headers["X-Api-Key"] or ""
        return base64.b64decode(value[6:]).decode() if value.startswith("Basic ") else value

    def body(self):
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, status=200, headers={}):
        self.start(status, {"Content-Length": len(body), "Content-Type": "text/html", **headers})
        if self.command != "HEAD":
            self.wfile.write(body)

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def serve(self):
        body = self.body()
        real = TOKEN in self.credentials()
        with open("seen", "a") as seen:
            print(self.command, self.headers["Host"], self.path, "real" if real else "-", file=seen)
        page = getattr(self, "page_" + self.path.split("?")[0].split("/")[-1], None)
        if page:
            page(body)
        elif not real:
            self.reply(b"no\n", 401, {"WWW-Authenticate": 'Basic realm="site"'})
        elif self.path.startswith("/git/"):
            self.git(body)
        else:
            self.reply(PACKAGES.get(self.path, b"yes\n"))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_TRACE = serve

    def git(self, body):
        path, _, query = self.path.partition("?")
        output = subprocess.run(["git", "http-backend"], input=body, capture_output=True, env={
            "PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": ".", "GIT_HTTP_EXPORT_ALL": "",
            "PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command,
            "REMOTE_USER": "box", "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or ""}).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        self.reply(content, 200, dict(line.split(": ", 1) for line in head.decode().split("\r\n")))

    def page_echo(self, body):
        said = self.headers["Authorization"]
        self.reply(f"{said}\n".encode(), 200, {"X-Echo": said})

    def page_drip(self, body):
        self.start(200, {"Transfer-Encoding": "chunked"})
        for byte in f"{self.credentials()}\n".encode():
            self.chunk(bytes([byte]))
        self.wfile.write(f"0\r\nX-Echo: {self.credentials()}\r\n\r\n".encode())

    def page_leak(self, body):
        self.reply(TOKEN.encode())

    def page_gzip(self, body):
        self.reply(gzip.compress(TOKEN.encode()), 200, {"Content-Encoding": "gzip"})

    def page_mirror(self, body):
        self.reply(body)

    def page_owners(self, body):
        self.reply(b'{"users": []}')

    def page_cut(self, body):
        self.start(200, {"Content-Length": 10 ** 6})
        self.wfile.write(b"x" * 1000)
        self.close_connection = True

    def page_redirect(self, body):
        self.reply(b"", 302, {"Location": self.path.partition("?")[2]})

    def page_events(self, body):
        """Ends only after a request for /release."""
        self.start(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        self.chunk(f"data: {self.credentials()}\n\n".encode())
        released.acquire()
        self.chunk(b"data: last\n\n")
        self.chunk(b"")

    def page_release(self, body):
        released.release()
        self.reply(b"")

    def page_socket(self, body):
        """Answers one short message with itself and the credentials, in two frames."""
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        self.start(101, {"Connection": "Upgrade", "Upgrade": "websocket",
                         "Sec-WebSocket-Accept": accept})
        _, length, mask = struct.unpack("BB4s", self.rfile.read(6))
        text = bytes(byte ^ mask[i % 4] for i, byte in enumerate(self.rfile.read(length & 127)))
        text += self.credentials().encode()
        self.wfile.write(bytes([0x01, len(text) - 9]) + text[:-9])
        self.wfile.write(bytes([0x80, 9]) + text[-9:])
        self.close_connection = True


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 128

    def handle_error(self, request, address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, address)


PACKAGES = packages()
certify("ca", "-addext", "keyUsage=keyCertSign")
certify("server", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=" + NAMES,
        "-addext", "basicConstraints=CA:FALSE")
open("seen", "w").close()
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.pem", "server.key")
secure, plain = (Server(("127.0.0.1", 0), Handler) for _ in range(2))
secure.socket = context.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
print(secure.server_address[1], plain.server_address[1], flush=True)
if not os.fork():
    os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT), 1)
    os.dup2(1, 2)
    threading.Thread(target=plain.serve_forever).start()
    secure.serve_forever()
