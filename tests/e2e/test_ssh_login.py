"""ssh and git log in through the filtering agent: with the named keys, to the named hosts, and no more."""

import shlex

import pytest

from networking import needs
from sshing import HOST, KEY, fingerprint, log_in, make_key, public, ssh, start_agent, start_sshd, trust, uses
from testnet import USER

pytestmark = needs("ssh", "sshd")


@pytest.fixture
def keys(box, net):
    return log_in(box, net)


def test_there_is_no_agent_by_default(box, keys):
    box.assert_stopped(["ssh-add", "-l"])
    box.assert_stopped(["env", f"SSH_AUTH_SOCK={box.env['SSH_AUTH_SOCK']}", "ssh-add", "-l"])


def test_ssh_starts_although_the_system_includes_roots_files(box):
    box.write("/etc/ssh/ssh_config", "Include /etc/ssh/ssh_config.d/*.conf\n")
    box.link("/etc/ssh/ssh_config.d/50-vendor.conf", "/usr/bin/env")  # any file of root's
    box.run(["ssh", "-G", HOST]).ok()
    box.write("/etc/ssh/ssh_config", "Include /usr/bin/env\n")
    assert "Bad owner" in box.run(["ssh", "-G", HOST]).err


@pytest.mark.parametrize("kind, bits, algorithm", [
    ("ed25519", None, "ssh-ed25519"), ("ecdsa", 256, "ecdsa-sha2-nistp256"),
    ("ecdsa", 384, "ecdsa-sha2-nistp384"), ("ecdsa", 521, "ecdsa-sha2-nistp521"),
    ("rsa", 2048, "rsa-sha2-512"), ("rsa", 2048, "rsa-sha2-256"),
])
def test_each_kind_of_host_key(box, net, keys, kind, bits, algorithm):
    start_sshd(box, net, keys, [make_key(box, "~/host", kind, bits)])
    box.policy(ssh={"keys": [KEY + ".pub"], "hosts": [HOST]})
    result = box.run(ssh(f"-oHostKeyAlgorithms={algorithm}", HOST, "id -un"))

    assert (result.ok(), result.err) == (f"{USER}\n", "")
    [use] = [entry for entry in box.log() if entry.get("kind") == "ssh"]
    assert (use["target"], use["verdict"]) == (f"{USER}@{HOST}:22", "allow")
    assert "ssh.hosts" in use["rule"] and fingerprint(box, keys[0]) in use["rule"]


def test_git_with_an_rsa_key_a_port_and_hashed_names(box, net):
    key = make_key(box, KEY, "rsa", 2048)
    box.env["SSH_AUTH_SOCK"] = start_agent(box, net, key)
    start_sshd(box, net, [key], port=2222)
    trust(box, "elsewhere.example.com", key)
    remote = net.directory()
    box.native(f"git init -q --bare {remote} && ssh-keygen -H").ok()
    assert HOST not in box.path("~/.ssh/known_hosts").read_text()
    box.policy(ssh={"keys": [fingerprint(box, key)], "hosts": [f"{USER}@{HOST}:2222"]})

    known = box.run(f"git push -q ssh://{HOST}:2222{remote} main && cat /.paddock/known_hosts").ok()
    assert [line.split()[0] for line in known.splitlines()] == [f"[{HOST}]:2222"]
    assert "First commit" in box.native(["git", "-C", remote, "log"]).ok()


def test_ssh_learns_no_host_key_that_the_agent_does_not_know(box, net, keys):
    start_sshd(box, net, keys, [make_key(box, "~/known", "ecdsa"), make_key(box, "~/preferred")])
    box.policy(ssh={"keys": [KEY], "hosts": [HOST]})
    box.run(f"{shlex.join(ssh(HOST, 'sleep 0.1'))} && {shlex.join(ssh(HOST, 'true'))}").ok()


def test_certificates_for_the_host_and_the_user(box, net):
    authority, host, key = (make_key(box, path) for path in ("~/ca", "~/host", KEY))
    box.native(f"ssh-keygen -qs ~/ca -I h -h -n {HOST} ~/host.pub").ok()
    box.native(f"ssh-keygen -qs ~/ca -I u -n {USER} {key}").ok()
    box.env["SSH_AUTH_SOCK"] = start_agent(box, net, key)
    start_sshd(box, net, [], [host],
               options=[f"-oHostCertificate={host}-cert.pub", f"-oTrustedUserCAKeys={authority}.pub"])
    box.policy(ssh={"keys": [KEY], "hosts": [HOST]})
    result = box.run(ssh("-v", HOST, "true"))
    assert result.status == 0 and "Server host certificate" in result.err


def test_only_named_keys_are_listed_and_only_their_public_files_shown(box, keys):
    box.policy(ssh={"keys": [KEY]})
    assert box.run("ssh-add -L; cat ~/.ssh/work.pub").ok() == 2 * public(keys[0])
    box.assert_stopped("cat ~/.ssh/work")
    box.assert_stopped("cat ~/.ssh/personal.pub")


def test_another_key_does_not_log_in(box, net, keys):
    start_sshd(box, net, keys[1:])
    box.policy(ssh={"keys": [KEY], "hosts": [HOST]})
    assert "Permission denied" in box.run(ssh(HOST, "true")).err
    box.native(ssh(HOST, "true")).ok()


def test_another_host_is_refused_with_a_cure_that_works(box, net, keys):
    start_sshd(box, net, keys)
    start_sshd(box, net, keys, name="prod.example.com")
    command = ssh("-oStrictHostKeyChecking=accept-new", "prod.example.com", "true")
    box.policy(ssh={"keys": [KEY], "hosts": [HOST]})
    result = box.run(command, "--allow", "prod.example.com:22")

    assert result.status == 255 and f'ssh: {{hosts: ["{USER}@prod.example.com:22"]}}' in result.err
    assert uses(box) == [(f"{USER}@prod.example.com:22", "deny")]
    box.policy(ssh={"keys": [KEY], "hosts": [f"{USER}@prod.example.com:22"]})
    box.run(command).ok()


def test_a_named_host_with_another_key_is_refused(box, net, keys):
    start_sshd(box, net, keys)
    box.path("~/.ssh/known_hosts").unlink()
    trust(box, HOST, make_key(box, "~/old"))
    box.policy(ssh={"keys": [KEY], "hosts": [HOST]})
    careless = ssh("-F/dev/null", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=seen", HOST, "true")

    assert "no host that the policy names has this key" in box.run(careless).err
    box.native(careless).ok()


def test_another_user_is_refused(box, net, keys):
    start_sshd(box, net, keys)
    box.policy(ssh={"keys": [KEY], "hosts": [f"git@{HOST}"]})
    assert box.run(ssh(HOST, "true")).status == 255
    assert uses(box) == [(f"{USER}@{HOST}:22", "deny")]


def test_forwarding_is_refused_and_jumping_works(box, net, keys):
    start_sshd(box, net, keys)
    start_sshd(box, net, keys, name="inner.example.com")
    box.policy(ssh={"keys": [KEY], "hosts": [HOST, "inner.example.com"]})

    assert "never forwarded" in box.assert_stopped(ssh("-A", HOST, "ssh-add -l")).err
    box.run(ssh("-J", HOST, "inner.example.com", "true")).ok()


def test_the_real_agents_own_limits_still_hold(box, net):
    key = make_key(box, KEY)
    start_sshd(box, net, [key])
    start_sshd(box, net, [key], name="prod.example.com")
    box.env["SSH_AUTH_SOCK"] = start_agent(box, net, "-h", HOST, key)
    box.policy(ssh={"keys": [KEY], "hosts": [HOST, "prod.example.com"]})

    box.run(ssh(HOST, "true")).ok()
    assert box.run(ssh("prod.example.com", "true")).status == 255


def test_a_grant_does_not_show_the_real_agent(box, keys):
    real = box.env["SSH_AUTH_SOCK"]
    direct = ["env", f"SSH_AUTH_SOCK={real}", "ssh-add", "-l"]
    box.policy(files={"sockets": [real.parent]})
    box.run(direct).ok()
    box.policy(files={"sockets": [real.parent]}, ssh={"keys": [KEY]})
    box.run(direct).failed()


@pytest.mark.parametrize("section, mentions", [
    ({"hosts": [HOST]}, "names no key"),
    ({"sign_commits": True}, "names no key"),
    ({"keys": ["id_ed25519"]}, "ssh-add -l"),
    ({"keys": ["~/.ssh/absent"]}, "absent.pub"),
    ({"keys": ["~/.ssh/junk.pub"]}, "not an OpenSSH public key"),
    ({"keys": ["~/project/key.pub"]}, "could have changed it"),
    ({"keys": [KEY], "hosts": ["*.example.com"]}, "name each host"),
    ({"keys": [KEY], "hosts": ["a b@example.com"]}, "[USER@]HOST[:PORT]"),
    ({"keys": [KEY], "hosts": ["new.example.com"]}, "Connect to it once"),
    ({"keys": [KEY], "hosts": ["revoked.example.com"]}, "has no key"),
    ({"keys": [KEY], "hosts": ["a.corp.example"]}, "@cert-authority"),
])
def test_a_bad_section_stops_the_run(box, section, mentions):
    key = make_key(box, KEY)
    box.write("key.pub", public(key))
    box.write("~/.ssh/junk.pub", key.read_text())
    for name in ("revoked.example.com", "@revoked *", "@cert-authority *.corp.example"):
        trust(box, name, key)
    box.policy(ssh=section)
    box.run("true").refused("policy.yaml:1", mentions)


@pytest.mark.parametrize("agent", [None, "/dev/null", "README.md"])
def test_without_an_agent_the_run_stops(box, agent):
    make_key(box, KEY)
    box.policy(ssh={"keys": [KEY]})
    box.run("true", env={"SSH_AUTH_SOCK": agent and box.path(agent)}).refused("Start ssh-agent")


def test_a_workspace_needs_trust_for_it(box, keys):
    box.write("paddock.yaml", f"version: 1\nssh: {{keys: [{KEY}]}}\n")
    box.run("ssh-add -l").refused("ssh.keys", "paddock policy trust")


def test_with_no_network_there_are_no_hosts(box, net, keys):
    start_sshd(box, net, keys)
    box.policy(ssh={"keys": [KEY], "hosts": [HOST]})
    assert box.run(ssh(HOST, "true"), "--network", "none").status == 255
    assert not net.queries
    box.run(ssh(HOST, "true")).ok()
