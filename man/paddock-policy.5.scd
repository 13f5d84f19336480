paddock-policy(5)

# NAME

paddock-policy - what a command may do in a paddock sandbox

# DESCRIPTION

*paddock*(1) needs no policy file. Write one to grant more than the defaults, or
to take some away. It is YAML, or JSON:

```
version: 1
files:
  read: [~/notes]
  hide: [secrets/, "*.pem"]
network:
  allow:
    - example.com
    - {host: api.github.com, requests: [GET /**]}
limits: {memory: 8G, time: 2h}
```

Only *version* is required. An unknown or doubled key is an error, and so are
YAML's anchors, tags and further documents. One value may stand for a list.

# LAYERS

Each adds to the one before. Lists add up, the last single value wins, and
*files.hide* and *network.deny* beat every grant.

. The defaults.
. Profiles: _NAME_*.yaml* in *~/.config/paddock/profiles* or
  */etc/paddock/profiles*, or else a shipped one.
. */etc/paddock/policy.yaml*
. *~/.config/paddock/policy.yaml*
. Your own file for this repository, in *~/.config/paddock/repos*.
. *paddock.yaml* at the top of the workspace.
. The files named by *--policy*.
. The other options.

*/etc/paddock/managed.yaml* and the files in */etc/paddock/managed.d* are a
ceiling over all of them, which only root can change. They have a policy's
keys, and grant nothing: a list of grants is the most that may be granted, a
single value is the widest that may be chosen, and *hide*, *guard*, *deny* and
*rules* are added. A broken one stops every run.
*paddock policy check --managed* reads them, and
*paddock policy schema --managed* describes each key.

A repository cannot widen its own sandbox. Until *paddock policy trust* has
recorded its exact bytes, its *paddock.yaml* may only take away. A run that it
would widen is refused.

# KEYS

A dot stands for nesting: *files.read* is the key *read* in the section *files*.
The pages named below are in the manual that *paddock*(1) points to.

*version*
	Always 1.

*extends*
	Profiles, or other files, that come before this one.

## Files

A path starts with */* or *~/*, or is relative to the workspace. Variables are
not expanded. Patterns are those of *gitignore*(5).

*files.workspace*
	*write* (the default), *review*, *clone*, *read* or *none*.

*files.read*, *files.write*
	Files and directories to show, at their usual paths.

*files.hide*
	Patterns. A match is neither readable nor writable, also inside a grant.

*files.guard*
	Patterns. Changes to a match are held until you apply them.

*files.mask*
	Files whose secrets are shown as placeholders: a path, or *file* with
	*fields* and the *hosts* that get the real values.

*files.reveal*
	Files that are not masked after all.

*files.sockets*
	Unix sockets of the host's, or directories of them.

*files.hard_links*
	*copy* (the default) or *keep*: for dependencies that are linked to a shared
	store.

## Environment

*env.pass*
	Names of variables to pass in, with \* as a wildcard.

*env.set*
	A mapping from names to values.

## Network

*network.preset*
	*none*, *locked*, *balanced* (the default) or *open*.

*network.allow*, *network.deny*
	Rules. The short form is _HOST_[:_PORT_]; no port means 80 and 443 in
	*allow*, and every port in *deny*. The host \*.example.org means that name's
	subdomains. The long form is a mapping with *host*,
	which *requests*, *graphql*, *git*, *mcp* and *programs* narrow. In *allow*,
	*private: true* admits a private address, and *ask: true* asks you first.
	See _network.md_ and _requests.md_.

*network.unlisted*
	*deny* or *ask*. The default is to ask on a terminal.

*network.publish*
	Ports of servers inside, to put on the host's loopback.

*network.host_ports*
	Ports of the host's loopback, to put inside.

*network.proxy*
	The URL of your company's proxy, or *none*. See _proxy.md_.

*network.ca*
	Files of further certificate authorities to trust.

*network.quiet*
	Hosts whose denials are left out of the summary.

## Secrets

*secrets*
	A mapping from a variable's name to *from* and *hosts*. Inside, the variable
	holds a placeholder, and only those hosts get the real value. *from* is
	*env*, *keyring*, *{file:* _PATH_*}* or *{command:* _LIST_*}*. See
	_secrets.md_.

*git.hosts*, *git.repos*, *git.push_default_branch*
	Scope a code host's token to your own remotes, and to further repositories.
	See _github.md_.

*ssh.keys*, *ssh.hosts*, *ssh.sign_commits*
	Switch on a filtering agent: the public keys that it offers, the hosts that
	they may log in to, and whether they may sign commits. See _ssh.md_.

## Rules with a memory

*rules*
	Each has a *name*, a *match*, and *at_most*, *only_after* or *never_after*.
	They only ever take away. See _rules.md_.

*checks*
	A mapping from a name to a command, for *paddock check* and *only_after*.

*mcp*
	A mapping from a name to a local MCP server: its *command*, its *tools*, and
	a policy of its own. See _mcp.md_.

## Limits and the log

*limits.memory*, *limits.tmp*
	Sizes, such as 512M: of the whole workload; of each temporary directory.

*limits.processes*, *limits.cpus*
	How many threads; how many processors' worth of time.

*limits.time*
	Wall time, such as 90s or 2h.

*log.max_size*
	64M by default, or *unlimited*.

*log.syslog*
	*true* sends the log to the system's too.

## Virtual machines and devices

*vm.enabled*
	*true* does what *--vm* does. See _vm.md_.

*vm.kernel*, *vm.memory*, *vm.cpus*
	The guest's kernel and size.

*vm.accel*
	*kvm*, or *tcg* for emulation.

*vm.files*
	*virtiofs*, *9p*, or *auto* for the first where it can be had.

*vm.root*, *vm.docker*
	*true* makes the command root in the guest; gives it a Docker engine.

*devices.gpu*
	*true* does what *--gpu* does.

## Desktop

*desktop.open*
	Pages that open in your browser unasked.

*desktop.clipboard*
	*none*, *paste* or *read*.

*desktop.x11*, *desktop.wayland*, *desktop.bus*, *desktop.sound*
	*true* opens the display, the session bus or sound. Read _desktop.md_ first.

## Agents

These make a profile describe a coding agent. See _agents.md_.

*agent.command*, *agent.install*
	The program's name; what to say if it is not on *PATH*.

*agent.always*, *agent.yolo*
	The *arguments* and *env* to add: always; with *--yolo*.

*agent.settings*, *agent.instructions*, *agent.show*
	Its settings files, to copy; its instruction files; what to show read-only.

*agent.moved*
	Where one of those is on the host while a variable is set.

*agent.endpoints*
	Where in the settings your own URLs are kept.

# SEE ALSO

*paddock*(1)
