"""What the test_ssh_* files share: keys, the user's real agent, OpenSSH's server, and the agent protocol."""

import base64
import shutil
import socket
import struct

from testnet import wait_until

HOST = "git.example.com"
KEY = "~/.ssh/work"


def make_key(box, path, kind="ed25519", bits=None):
    path = box.claim(path)
    box.native(["ssh-keygen", "-q", "-t", kind, *(["-b", str(bits)] if bits else []), "-N", "", "-C",
                path.name, "-f", path]).ok()
    return path


def public(key):
    return key.with_name(key.name + ".pub").read_text()


def blob(key):
    return base64.b64decode(public(key).split()[1])


def fingerprint(box, key):
    return box.native(["ssh-keygen", "-lf", key]).ok().split()[1]


def start_agent(box, net, *keys):
    """Returns its socket."""
    path = net.directory() / "agent"
    box.start_native(["ssh-agent", "-D", "-a", path])
    wait_until(lambda: box.native(["ssh-add", *keys], env={"SSH_AUTH_SOCK": path}).status == 0, "it listens")
    return path


def log_in(box, net):
    """The user's agent gets two keys. Returns the one that policies will name, and the other."""
    keys = make_key(box, KEY), make_key(box, "~/.ssh/personal")
    box.env["SSH_AUTH_SOCK"] = start_agent(box, net, *keys)
    return keys


def trust(box, name, host_key):
    with box.claim("~/.ssh/known_hosts").open("a") as known:
        known.write(f"{name} {public(host_key)}")


def start_sshd(box, net, users_keys, host_keys=(), name=HOST, port=22, options=()):
    """The user knows the first of its host keys, which is returned."""
    files = net.directory()
    host_keys = host_keys or [make_key(box, files / "host")]
    (files / "authorized").write_text("".join(map(public, users_keys)))
    net.daemon([shutil.which("sshd"), "-De", "-f", "/dev/null", *(f"-h{key}" for key in host_keys),
                f"-oListenAddress={net.host(name)}:{port}", f"-oAuthorizedKeysFile={files}/authorized",
                "-oPidFile=none", "-oStrictModes=no", *options], name, port)
    trust(box, name if port == 22 else f"[{name}]:{port}", host_keys[0])
    return host_keys[0]


def ssh(*arguments):
    # The default key exchange takes a tenth of a second.
    return ["ssh", "-oBatchMode=yes", "-oKexAlgorithms=curve25519-sha256", *arguments]


def uses(box):
    return [(entry["target"], entry["verdict"]) for entry in box.log() if entry.get("kind") == "ssh"]


def strings(*items):
    return b"".join(struct.pack(">I", len(item)) + item for item in items)


def sign_request(key, data, flags=0):
    return b"\x0d" + strings(blob(key), data) + struct.pack(">I", flags)


def ask(path, message):
    with socket.socket(socket.AF_UNIX) as agent:
        agent.connect(str(path))
        agent.sendall(strings(message))
        reply = agent.makefile("rb")
        return reply.read(struct.unpack(">I", reply.read(4))[0])
