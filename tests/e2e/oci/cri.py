"""usage: cri.py SOCKET IMAGE SERVER_COMMAND. Takes a pod through its life, as a kubelet would.

A message is a dictionary by the field numbers of Kubernetes' runtime/v1/api.proto, and curl speaks
the HTTP/2 for it.
"""
import os
import subprocess
import sys
import time
import urllib.request

socket, image, serve = sys.argv[1:]
CONTAINER_EXITED = 2


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(message):
    out = b""
    for field, values in message.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                out += varint(field << 3) + varint(value)
            else:
                body = encode(value) if isinstance(value, dict) else value.encode()
                out += varint(field << 3 | 2) + varint(len(body)) + body
    return out


def read_varint(data):
    low = next(data)
    return low if low < 128 else low & 127 | read_varint(data) << 7


def decode(body):
    message, data = {}, iter(body)
    while data.__length_hint__():
        tag, value = read_varint(data), read_varint(data)
        message[tag >> 3] = bytes(next(data) for _ in range(value)) if tag & 7 else value
    return message


def call(method, request, service="RuntimeService"):
    body = encode(request)
    curl = ["curl", "-sS", "--http2-prior-knowledge", "--unix-socket", socket, "-D", "headers"]
    curl += ["-H", "content-type: application/grpc", "--data-binary", "@-"]
    curl += [f"http://localhost/runtime.v1.{service}/{method}"]
    framed = b"\0" + len(body).to_bytes(4, "big") + body
    answer = subprocess.run(curl, input=framed, stdout=subprocess.PIPE, check=True).stdout
    with open("headers") as file:
        headers = file.read()
    if not answer:
        raise RuntimeError(f"{method}: {headers}")
    return decode(answer[5:])


def soon(condition):
    for _ in range(400):
        try:
            if condition():
                return
        except RuntimeError:
            pass
        time.sleep(0.05)
    assert condition()


def start(name, command):
    config = {1: {1: name}, 2: {1: image}, 3: ["sh", "-c", command], 11: name + ".log"}
    config[6] = {1: "KEY", 2: "the-value-of-the-key"}
    config[15] = {1: {1: 100000, 2: 50000, 3: 512, 4: 128 << 20}}
    container = call("CreateContainer", {1: pod, 2: config, 3: pod_config})[1].decode()
    call("StartContainer", {1: container})
    return container


def status(container):
    return decode(call("ContainerStatus", {1: container})[1])


def log(name):
    with open(name + ".log") as file:
        return [line.split(" ", 3)[3].strip() for line in file]


soon(lambda: call("ImageStatus", {1: {1: image}}, "ImageService"))
pod_config = {1: {1: "pod", 2: "1", 3: "test"}, 2: "pod-name", 3: os.getcwd(), 8: {1: "/pods"}}
pod_config[4] = {1: "10.99.0.1"}
pod_config[7] = {1: "turret.policy", 2: "--secret KEY@api.test"}
pod = call("RunPodSandbox", {1: pod_config, 2: "turret"})[1].decode()
server = start("server", serve)
soon(lambda: "serving" in log("server"))

client = start("client", "hostname; cat /proc/1/comm; wget -qO- localhost:8080; exit 5")
soon(lambda: status(client).get(3) == CONTAINER_EXITED)
print(log("client"), status(client)[7])

address = decode(decode(call("PodSandboxStatus", {1: pod})[1])[5])[1].decode()
print(urllib.request.urlopen(f"http://{address}:8080", timeout=20).read())
probe = call("ExecSync", {1: server, 2: ["sh", "-c", "echo $KEY; exit 4"], 3: 20})
print("has the key:", b"the-value" in probe[1], "has a placeholder:", len(probe[1]) > 1, probe[3])
call("UpdateContainerResources", {1: server, 2: {4: 256 << 20}})
call("StopContainer", {1: server, 2: 20})
print(log("server"), status(server)[7])
call("StopPodSandbox", {1: pod})
call("RemovePodSandbox", {1: pod})
