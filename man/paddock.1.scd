paddock(1)

# NAME

paddock - run a coding agent, or any command, in a sandbox

# SYNOPSIS

*paddock* [_OPTIONS_] _AGENT_ [_ARG_...]++
*paddock* [*run*] [_OPTIONS_] *--* _COMMAND_ [_ARG_...]++
*paddock* _SUBCOMMAND_ [_ARG_...]

# DESCRIPTION

paddock runs a command inside a boundary that the Linux kernel enforces. It
needs no root, daemon, image or policy file.

The command may change the _workspace_: the enclosing git work tree, or else the
current directory. It may read the system's directories and the toolchains on
*PATH*, and fetch from package registries, code hosts and documentation sites.
It has a private home and */tmp*, and a clean environment. Your real home, other
projects and the host's processes and sockets are absent.

Secrets in untracked *.env* files are masked. A change to something that the
host would run unasked, such as a git hook, is _held_ until you apply it.

Options, and the files of *paddock-policy*(5), grant more or take some away.
Each denial names its rule and, unless a managed policy forbids it, the line
that would allow it.

_AGENT_ is the name of a profile, such as *claude*, *codex* or *gemini*. The
agent keeps its login and settings, and sees placeholders for its keys.

# COMMANDS

_RUN_ is a run's name, or the start of its id. Left out, it is the workspace's
latest run.

## Running

*paddock run* [_OPTIONS_] [*--*] [_COMMAND_ [_ARG_...]]
	Run a command in a sandbox; with none, your shell.

*paddock exec* [_RUN_] [*--* _COMMAND_ [_ARG_...]]
	Run one more command, or a shell, in a run's sandbox.

*paddock ps* [*--all*] [*--json*]
	List the runs that are going on; with *--all*, the others too.

*paddock stop* [_RUN_] [*--grace* _SECONDS_]
	End a run: TERM, and KILL after the grace, which is 5 seconds by default.

*paddock mcp* [_OPTIONS_] _NAME_ | *--* _SERVER_ [_ARG_...]
	Run a local MCP server in a sandbox of its own. _NAME_ is a key of the
	policy's *mcp* section. Works inside a sandbox too.

*paddock check* _NAME_
	Inside a sandbox: have the supervisor run one of the policy's *checks*.

## Seeing and steering

*paddock why* [_OPTIONS_] [*--program* _NAME_] *read* _PATH_ | *write* _PATH_ | *connect* _HOST_:_PORT_ | *request* _METHOD_ _URL_ [_BODY_]
	Say whether something would be allowed, and by which rule. The status is 0
	if so, and 1 if not. The target is never contacted. Inside a sandbox and
	with no question, list what was denied.

*paddock log* [_RUN_] [*--json*] [*--denied*] [*--follow*] [*--verify*]
	Show what a run was allowed and denied. *--verify* checks the log's hash
	chain.

*paddock report* [_RUN_] [*-o* _FILE_]
	Make one HTML page of what a run did.

*paddock watch* [_RUN_]
	See a run's decisions and traffic live, and answer its questions.

*paddock allow* [_RUN_] _RULE_ | *--host-port* _PORT_ | *--publish* _PORT_
	Allow one more thing in a run that goes on. _RULE_ is an item of
	*network.allow*.

*paddock deny* [_RUN_] _RULE_ | *--host-port* _PORT_ | *--publish* _PORT_
	Deny it there, and cut its open connections.

## Changes

*paddock diff* [_RUN_] [*--stat*] [*--json*] [*--* _PATH_...]
	Show the changes that wait for your decision: held ones, and all those of a
	run with *--review*.

*paddock apply* [_RUN_] [*--yes*] [*--guarded*] [*--interactive*] [*--earlier* _N_] [*--* _PATH_...]
	Bring them to your files. The status is 1 if some are left, as after a
	conflict.

*paddock discard* [_RUN_] [*--yes*] [*--* _PATH_...]
	Throw them away.

*paddock undo* [_RUN_] [*--yes*] [*--redo*] [*--* _PATH_...]
	Take back an apply, or a run that was started with *--snapshot*.

*paddock gc* [*--older-than* _DAYS_] [*--unapplied*] [*--dry-run*]
	Free old runs and private homes.

## Setting up

*paddock policy show* [_OPTIONS_] | *check* [*--strict*|*--managed*] [_FILE_] | *init* [*--user*|*--repo*] | *trust* [*--revoke*]
	*show* prints the result of all layers, each line with its origin. *check*
	says whether the files are valid, and warns of risky grants; with
	*--strict*, a warning gives status 1. *init* starts the workspace's file,
	your own, or your own for this repository. *trust* accepts this version of
	the workspace's file.

*paddock policy diff* [*--json*] _A_ _B_
	Say what the policy file _B_ allows that _A_ does not, and the reverse.
	Status 0 if they mean the same, 1 if not, 2 for trouble.

*paddock policy schema* [*--managed*]
	Print a JSON Schema of policy files, for completion in editors.

*paddock policy import* _FILE_ [*--from* _FORMAT_] [*--strict*] [*-o* _FILE_]
	Make a policy of another sandbox's settings, and list what was lost; with
	*--strict*, any loss is an error. _FORMAT_ is *srt*, *claude*, *codex*,
	*cursor*, *mxc* or *openshell*.

*paddock learn* [_OPTIONS_] [*--permissive*] [*-o* _FILE_] [*--from* _RUN_...] [*--* _COMMAND_ [_ARG_...]]
	Write the policy that covers what a command, or earlier runs, lacked.

*paddock rules* [_OPTIONS_] [*reset* [_NAME_]]
	Show what the policy's *rules* remember, or have them forget it.

*paddock secret set* _NAME_ | *list* | *rm* _NAME_
	Keep secrets in your keyring.

*paddock shim install* [*--system*] _AGENT_ | *uninstall* [*--system*] _AGENT_ | *list*
	Make the sandbox the default for an agent's own command. With *--system*,
	root does so for every user.

*paddock vm setup* [_OPTIONS_]
	Prepare the kernel for *--vm*.

*paddock doctor* [*--json*]
	Try what this machine can enforce, and say how to mend the rest. The status
	is 1 if a required layer fails.

*paddock complete --* _WORD_...
	List what the last word can be. The completions for bash, zsh and fish call
	this.

*paddock help* [_COMMAND_]
	List the commands and options, or one command's. So does *--help*.

*paddock --version*
	Print the version.

# OPTIONS

A value follows its option as the next word, or after *=*. An option that adds
to a list can be repeated.

## Files

*--read* _PATH_
	Show a file or directory, read-only.

*--write* _PATH_
	Let the command change it.

*--hide* _PATTERN_
	Take files away again, by a pattern as in *gitignore*(5).

*--reveal* _PATH_
	Show the secrets in a file that would be masked.

*--workspace* _MODE_
	*write* (the default), *review*, *clone* (a copy of what is committed),
	*read* or *none*.

*--review*
	Work on a copy. See it with *diff*, and take it with *apply*.

*--resume* _RUN_
	Go on with an earlier review or clone.

*--continue*
	The same, with this workspace's latest.

*--snapshot*
	Copy the workspace first, for *undo*.

## Network

*--network* _PRESET_
	*none*, *locked* (only what the profile and the policy list), *balanced*
	(the default) or *open* (any public host).

*--allow* _HOST_[:_PORT_]
	Allow connections; to ports 80 and 443 if none is given.

*--publish* _PORT_
	Put a server inside on the host's loopback.

*--host-port* _PORT_
	Put a service of the host's loopback inside.

## Policies and agents

*--policy* _FILE_
	Add a policy file.

*--profile* _NAME_
	Add a profile, such as *github*.

*--repo* _HOST/OWNER/NAME_
	With *--profile github*: allow one more repository.

*--push-default-branch*
	With *--profile github*: allow pushes and merges to the default branch.

*--yolo*
	Turn off the agent's own approval prompts.

*--login*
	Let the agent log in anew, for every workspace.

## The run

*--env* _NAME_[=_VALUE_]
	Pass a variable in, or set one.

*--vm*
	Run the command in a virtual machine, inside the sandbox.

*--gpu*
	Let the command use the GPUs, and so reach their kernel driver.

*--name* _NAME_
	Name the run.

*--trace-files*
	Log the denied accesses to files too. This is slower.

*--quiet*
	Leave out the summary of denials.

# EXIT STATUS

A run ends with its command's own status or signal, except for these:

*124*
	The time limit was reached.

*125*
	paddock itself failed. If a layer cannot be set up, the command does not
	start.

*126*
	The command cannot be run.

*127*
	The command was not found.

# ENVIRONMENT

*XDG_CONFIG_HOME*, *XDG_STATE_HOME*
	Take the place of *~/.config* and *~/.local/state* below.

*NO_COLOR*, *PAGER*
	Have their usual meaning.

*PADDOCK_RUN*
	Is set inside a sandbox, to the run's id.

# FILES

*paddock.yaml*, *~/.config/paddock/*, */etc/paddock/*
	Policies and profiles: see *paddock-policy*(5).

*~/.local/state/paddock/*
	Logs, held changes and private homes.

# EXAMPLES

An agent, on a copy of the project:

```
paddock --review claude
paddock diff
paddock apply
```

A server that needs one more host:

```
paddock run --allow example.com --publish 3000 -- npm start
```

# CAVEATS

Source code and build files are never held, so read them before you run them
outside a sandbox. Without *--review*, a new hook is on the host for a moment
before it is held. The manual's *threat-model.md* has the whole list.

# SEE ALSO

*paddock-policy*(5), *libpaddock*(3), *user_namespaces*(7), *landlock*(7)

The manual is in the source's *docs/*; the Debian package has it in
*/usr/share/doc/paddock/*.
