"""The servers of the gateway's tests, on the host's loopback.

Prints their ports as shell variables, leaves a child to serve them, and adds a line to ./log for
what a test may want to know. ./cert.pem is their certificate and its own authority.
"""
import http.server
import os
import socket
import ssl
import struct
import sys
import threading

ZEROS = bytes(1 << 20)
TOKEN_FORMS = ("Bearer made-up-token-1234", "Basic bWU6bWFkZS11cC10b2tlbi0xMjM0")


def log(line):
    with open("log", "a") as file:
        print(line, file=file)


def reset(peer):
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def read_until(peer, end):
    text = b""
    while not text.endswith(end) and (byte := peer.recv(1)):
        text += byte
    return text.decode()


class Web(http.server.SimpleHTTPRequestHandler):
    """Serves ./www, and under /private/ only to those with the token."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *words):
        pass

    def do_GET(self):
        log(f"GET {self.headers['Host']} {self.path}")
        if self.path.startswith("/private/") and self.headers["Authorization"] not in TOKEN_FORMS:
            return self.send_error(401)
        super().do_GET()


def web(peer):
    Web(peer, ("", 0), None, directory="www")


def secure_web(peer):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    with context.wrap_socket(peer, server_side=True) as secured:
        web(secured)


def raw(peer):
    """Speaks first, and then does what the client's first line says."""
    peer.sendall(b"SSH-2.0-test\r\n")
    order, *words = read_until(peer, b"\n").split() or [""]
    if order == "echo":
        while data := peer.recv(1 << 16):
            peer.sendall(data)
    elif order == "zeros":
        for _ in range(int(words[0])):
            peer.sendall(ZEROS)
    elif order == "count":
        count = 0
        try:
            while data := peer.recv(1 << 16):
                count += len(data)
        except ConnectionResetError:
            count = "reset"
        log(f"count {count}")
        peer.sendall(f"{count}\n".encode())
    elif order == "reset":
        peer.sendall(b"last words")
        reset(peer)
    elif order == "stall":
        threading.Event().wait()


def proxy(peer):
    """Plays the server itself. It refuses port 9."""
    head = read_until(peer, b"\r\n\r\n").split("\r\n")
    log(" ".join(["proxy", head[0]] + [line for line in head if line.startswith("Proxy-")]))
    method, target, _ = head[0].split()
    if method != "CONNECT":
        peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nproxy\n")
    elif target.endswith(":9"):
        peer.sendall(b"HTTP/1.1 403 No\r\n\r\n")
    else:
        peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n", 0 if target.endswith(":443") else socket.MSG_MORE)
        (secure_web if target.endswith(":443") else raw)(peer)


def serve_one(handler, peer):
    try:
        with peer:
            handler(peer)
    except OSError:
        pass


def serve(handler, listener):
    while True:
        threading.Thread(target=serve_one, args=(handler, listener.accept()[0])).start()


servers = {"WEB": web, "TLS": secure_web, "RAW": raw, "PROXY": proxy}
listeners = {name: socket.create_server(("127.0.0.1", 0), backlog=2048) for name in servers}
# Bound, so that nobody else takes the port, and not listening.
listeners["DEAD"] = socket.socket()
listeners["DEAD"].bind(("127.0.0.1", 0))
for name, listener in listeners.items():
    print(f"export {name}={listener.getsockname()[1]}", flush=True)
with socket.create_server(("127.0.0.1", 0)) as spare:
    print(f"export FREE={spare.getsockname()[1]}", flush=True)
if os.fork():
    sys.exit()
threading.stack_size(256 << 10)
for name, handler in servers.items():
    threading.Thread(target=serve, args=(handler, listeners[name])).start()
threading.Event().wait()
