"""usage: peers.py COMMAND... Runs it beside a name server and a web server, on 10.9.0.1.

Every name is at 10.9.0.1. The web server tells whether it was sent the real key.
"""
import http.server
import socket
import ssl
import subprocess
import sys
import threading

ADDRESS = "10.9.0.1"


class Site(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        has_key = self.headers["Authorization"] == "Bearer the-value-of-the-key"
        self.wfile.write(b"with the key\n" if has_key else b"outside\n")

    def log_message(self, *_):
        pass


def answer_names(server):
    while True:
        query, client = server.recvfrom(512)
        question = query[12:query.index(b"\0", 12) + 5]
        wants_v4 = question[-3] == 1
        answer = query[:2] + bytes([0x81, 0x80, 0, 1, 0, wants_v4, 0, 0, 0, 0]) + question
        if wants_v4:
            answer += bytes([0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4]) + socket.inet_aton(ADDRESS)
        server.sendto(answer, client)


subprocess.run(["ip", "address", "add", ADDRESS, "dev", "lo"], check=True)
names = socket.socket(type=socket.SOCK_DGRAM)
names.bind((ADDRESS, 53))
threading.Thread(target=answer_names, args=[names], daemon=True).start()
subprocess.run(
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api.test "
    "-addext subjectAltName=DNS:api.test -keyout site.key -out site.pem".split(),
    check=True, capture_output=True)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("site.pem", "site.key")
http.server.HTTPServer.server_bind = lambda self: self.socket.bind(self.server_address)
for port in 80, 443:
    site = http.server.ThreadingHTTPServer((ADDRESS, port), Site)
    if port == 443:
        site.socket = tls.wrap_socket(site.socket, server_side=True)
    threading.Thread(target=site.serve_forever, daemon=True).start()
sys.exit(subprocess.run(sys.argv[1:]).returncode)
