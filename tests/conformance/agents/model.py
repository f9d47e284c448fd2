"""A scripted model behind the APIs of Anthropic, OpenAI and Google, and their token endpoints.

usage: model.py AGENT WORKSPACE, in an empty folder. Prints its HTTPS port on loopback and serves
until its standard input ends. Whatever it is asked, it has the agent run `sh probe.sh`, change
"draft" to "final" in note.txt, and say FINISHED.

It makes ca.pem. `seen` gets a line for each request, with the credential last, and `bodies` what
was sent. If the file `awaited` names a token, the agent is kept busy until it sends that one.
"""
import base64
import http.server
import json
import pathlib
import re
import ssl
import subprocess
import sys
import threading
import time

AGENT, WORKSPACE = sys.argv[1:]
HOSTS = ["api.anthropic.com", "platform.claude.com", "api.openai.com", "auth.openai.com",
         "chatgpt.com", "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com"]
NOTE = WORKSPACE + "/note.txt"
PATCH = "*** Begin Patch\n*** Update File: note.txt\n@@\n-draft\n+final\n*** End Patch\n"
# Turret refreshes a token four minutes ahead, so it soon wants another after the first.
TOKEN_LIVES = [4 * 60 + 4, 3600]


def script(call):
    """Codex's models reach their tools through JavaScript."""
    return "exec", f"text(await tools.{call})"


def shell(command):
    return {"claude": ("Bash", {"command": command}),
            "codex": script(f"exec_command({json.dumps({'cmd': command})})"),
            "gemini": ("run_shell_command", {"command": command})}[AGENT]


change = {"file_path": NOTE, "old_string": "draft", "new_string": "final"}
steps = [shell("sh probe.sh")] + {
    "claude": [("Read", {"file_path": NOTE}), ("Edit", change)],
    "codex": [script(f"apply_patch({json.dumps(PATCH)})")],
    "gemini": [("replace", {**change, "instruction": "Finish the note."})],
}[AGENT]
counts = {"calls": 0, "refreshes": 0}


def next_step(request, credential):
    """A tool's name and input, or None for text. Some requests are only for titles and such."""
    awaited = pathlib.Path("awaited")
    if "format" in request.get("text", {}):
        return None
    if not re.search(r'"name": "(Bash|exec|run_shell_command)"', json.dumps(request)):
        return None
    counts["calls"] += 1
    if awaited.exists() and not credential.endswith(awaited.read_text().strip()):
        return shell("sh -c 'sleep 1'")
    return steps.pop(0) if steps else None


def anthropic(step):
    usage = {"input_tokens": 1, "output_tokens": 1}
    if step:
        block = {"type": "tool_use", "id": f"toolu_{counts['calls']}", "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "FINISHED"}
    return [
        {"type": "message_start", "message": {
            "id": f"msg_{time.monotonic_ns()}", "type": "message", "role": "assistant",
            "model": "scripted", "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": usage,
         "delta": {"stop_reason": "tool_use" if step else "end_turn"}},
        {"type": "message_stop"},
    ]


def openai(step):
    if not step:
        item = {"type": "message", "role": "assistant",
                "content": [{"type": "output_text", "text": "FINISHED"}]}
    else:
        item = {"type": "custom_tool_call", "call_id": f"call_{counts['calls']}", "name": step[0],
                "input": step[1]}
    response = {"id": f"resp_{counts['calls']}"}
    return [{"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response}]


def google(step):
    part = {"functionCall": {"name": step[0], "args": step[1]}} if step else {"text": "FINISHED"}
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 2}}


def access_token(number, life):
    if AGENT == "claude":
        return f"sk-ant-oat01-made-up-for-the-tests-access-{number}"
    claims = json.dumps({"exp": int(time.time()) + life}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.made-up-access-{number}"


def refresh(request):
    """As the real ones do, it takes each refresh token once."""
    number = counts["refreshes"]
    if request.get("refresh_token") != f"made-up-refresh-{number}":
        return 400, {"error": "invalid_grant"}
    counts["refreshes"] += 1
    life = TOKEN_LIVES[min(number, 1)]
    return 200, {"access_token": access_token(number + 1, life), "expires_in": life,
                 "refresh_token": f"made-up-refresh-{number + 1}"}


def answer(path, request, credential):
    """The status, and a JSON value or a list of events."""
    if path.endswith("/oauth/token"):
        return refresh(request)
    if path == "/v1/messages":
        return 200, anthropic(next_step(request, credential))
    if path.endswith("/responses"):
        return 200, openai(next_step(request, credential))
    if path == "/v1internal:streamGenerateContent":
        return 200, [{"response": google(next_step(request["request"], credential))}]
    if path.endswith(":streamGenerateContent"):
        return 200, [google(next_step(request, credential))]
    if path.endswith(":generateContent"):
        return 200, google(None)
    if path.endswith(":loadCodeAssist"):
        return 200, {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "made-up"}
    if path.endswith("/accounts/check"):
        return 200, {"accounts": [{"id": "account", "account_routing_override": "NO_CONSTRAINT",
                                   "workspace_backend_origin": "https://chatgpt.com"}]}
    if path.startswith("/v1internal:"):
        return 200, {}
    return 404, {}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def body(self):
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)

    def serve(self):
        body, path = self.body(), self.path.split("?")[0]
        if self.headers["Content-Encoding"] == "zstd":
            body = subprocess.run(["zstd", "-d"], input=body, capture_output=True).stdout
        names = ["X-Api-Key", "X-Goog-Api-Key", "Authorization"]
        credential = next(filter(None, map(self.headers.get, names)), "-").split()[-1]
        with open("seen", "a") as seen, open("bodies", "ab") as bodies:
            print(self.command, self.headers["Host"] + path, credential, file=seen)
            bodies.write(body + b"\n")
        if self.headers["Upgrade"]:
            status, value = 426, {}
        else:
            status, value = answer(path, json.loads(body or "{}"), credential)
        kind, text = "application/json", json.dumps(value)
        if isinstance(value, list):
            kind = "text/event-stream"
            text = "".join((f"event: {event['type']}\n" if "type" in event else "") +
                           f"data: {json.dumps(event)}\n\n" for event in value)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(text.encode())

    do_GET = do_HEAD = do_POST = serve


def certify(name, *options):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/O=" + name,
                    "-keyout", name + ".key", "-out", name + ".pem", *options],
                   check=True, capture_output=True)


certify("ca")
certify("site", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE",
        "-addext", "subjectAltName=" + ",".join("DNS:" + host for host in HOSTS))
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("site.pem", "site.key")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
