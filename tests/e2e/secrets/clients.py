"""Clients that run in the box. The argument names one."""
import os
import socket
import ssl
import sys
import urllib.request

BEARER = {"Authorization": "Bearer " + os.environ["KEY"]}


def show(data):
    print(data.decode().replace(os.environ["KEY"], "PLACEHOLDER").strip())


def get(path):
    return urllib.request.urlopen(urllib.request.Request("https://api.test" + path, headers=BEARER))


def connect():
    return ssl.create_default_context().wrap_socket(socket.create_connection(("api.test", 443)),
                                                    server_hostname="api.test")


def head(path, more=""):
    return (f"GET {path} HTTP/1.1\r\nHost: api.test\r\n"
            f"Authorization: {BEARER['Authorization']}\r\n{more}\r\n").encode()


def libraries():
    import requests

    show(get("/v1").read())
    show(requests.get("https://api.test/v1", headers=BEARER).content)


def events():
    stream = get("/v1/events")
    show(stream.readline())
    get("/v1/release")
    show(stream.read())


def websocket():
    stream = connect().makefile("rwb")
    stream.write(head("/v1/socket", "Connection: Upgrade\r\nUpgrade: websocket\r\n"
                      "Sec-WebSocket-Version: 13\r\n"
                      "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"))
    stream.flush()
    show(stream.readline())
    while stream.readline().strip():
        pass
    stream.write(b"\x81\x83\0\0\0\0hi ")
    stream.flush()
    first, message = 0, b""
    while not first & 0x80:
        first, length = stream.read(2)
        message += stream.read(length)
    show(message)


def pipeline():
    stream = connect()
    stream.sendall(head("/v1/a") + head("/admin") + head("/v1/b") +
                   head("/v1/c", "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n") +
                   head("/v1/d"))
    print(*(line.split()[1].decode() for line in stream.makefile("rb") if line.startswith(b"HTTP")))


globals()[sys.argv[1]]()
