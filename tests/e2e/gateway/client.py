"""The guest of the gateway's tests: runs the function that its arguments name."""
import errno
import os
import socket
import struct
import sys
import threading


def connect(order, host="a.test", port=22):
    peer = socket.create_connection((host, int(port)))
    assert peer.recv(14, socket.MSG_WAITALL) == b"SSH-2.0-test\r\n"
    peer.sendall(order.encode() + b"\n")
    return peer


def read_all(peer):
    return b"".join(iter(lambda: peer.recv(1 << 16), b""))


def outcome(action):
    try:
        return action()
    except socket.gaierror:
        return "no such name"
    except OSError as error:
        return errno.errorcode[error.errno]


def pause():
    """Lets the test look at the gateway."""
    print("ready", flush=True)
    sys.stdin.readline()


def reach(*places):
    for place in places:
        print(outcome(lambda: connect("echo", *place.rsplit(":", 1)) and "connected"))


def echo():
    data = os.urandom(8 << 20)
    peer = connect("echo")
    threading.Thread(target=lambda: (peer.sendall(data), peer.shutdown(socket.SHUT_WR))).start()
    print(read_all(peer) == data)


def half_close():
    peer = connect("count")
    peer.sendall(bytes(100000))
    peer.shutdown(socket.SHUT_WR)
    print(int(read_all(peer)))


def write_and_exit():
    connect("count").sendall(bytes(3000000))
    os._exit(0)


def abort():
    peer = connect("count")
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


def server_resets():
    peer = connect("reset")
    print(peer.recv(100).decode(), outcome(lambda: peer.recv(100)))


def server_leaves():
    peer = connect("leave")
    print(outcome(lambda: [peer.sendall(bytes(1 << 16)) for _ in range(1 << 16)]) in
          ("EPIPE", "ECONNRESET"))


def download(mebibytes):
    """Starts as a reader that has stalled, beside a writer whose server has."""
    peer, stalled = connect(f"zeros {mebibytes}"), connect("stall")
    stalled.settimeout(0.3)
    try:
        stalled.sendall(bytes(64 << 20))
    except TimeoutError:
        buffer = bytearray(1 << 20)
        print(sum(iter(lambda: peer.recv_into(buffer), 0)) / (1 << 20), end=" ")
    stalled.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    stalled.close()
    pause()


def crowd(count):
    peers = [connect("echo") for _ in range(int(count))]
    for number, peer in enumerate(peers):
        peer.sendall(b"%020000d" % number)
    print(sum(int(peer.recv(20000, socket.MSG_WAITALL)[-9:]) == number
              for number, peer in enumerate(peers)), end=" ")
    pause()


def outlive_gateway():
    reader, writer = connect("stall"), connect("stall")
    pause()
    print(outcome(lambda: reader.recv(1)))
    print(outcome(lambda: writer.sendall(bytes(64 << 20))) in ("EPIPE", "ECONNRESET"))
    half_close()


def idle():
    peer = connect("stall")
    pause()
    peer.close()


def serve(port):
    with socket.create_server(("127.0.0.1", int(port))) as listener:
        print("ready", flush=True)
        peer, _ = listener.accept()
        peer.recv(1 << 16)
        peer.sendall(b"HTTP/1.0 200 OK\r\n\r\nfrom the box\n")
        peer.close()
        sys.stdin.readline()


globals()[sys.argv[1]](*sys.argv[2:])
