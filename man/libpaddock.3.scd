libpaddock(3)

# NAME

libpaddock - run commands in a paddock sandbox, from a program

# SYNOPSIS

```
#include <paddock.h>

cc program.c $(pkg-config --cflags --libs paddock)
```

# DESCRIPTION

A program builds a policy, opens a sandbox, and starts any number of commands in
it. Each sandbox is one child process: the *paddock*(1) that was installed with
the library. The library starts no thread, never prints or exits, and installs
no signal handler. Any thread may call it, but nothing may use an object while
that is being changed, freed or closed.

*paddock.h* states each function's contract, and the manual's _embedding.md_ is
the guide.

# FUNCTIONS

## Policies

*paddock_policy_new*, *paddock_policy_free*
	A new policy is what *paddock run* has with no options.

*paddock_policy_add_option*, *paddock_policy_add_text*
	Add an option of *paddock run*; the text of a *paddock-policy*(5).

*paddock_policy_set_directory*, *paddock_policy_set_asking*
	Choose the workspace; undertake to answer questions.

*paddock_policy_set_environment*, *paddock_policy_set_supervisor*
	Choose paddock's own environment; its program.

*paddock_policy_check*
	Load the policy, and start nothing.

*paddock_policy_decide*, *paddock_decide*, *paddock_event_allows*
	Ask a policy, or a running sandbox, what *paddock why* would say.

## Sandboxes

*paddock_open*, *paddock_id*
	Start one; give its run's id.

*paddock_stop*, *paddock_close*
	End all that is in it; do so at once, and free it.

## Commands

*paddock_command_new*, *paddock_command_free*
	A new command has the sandbox's directory and environment.

*paddock_command_set_directory*, *paddock_command_set_variable*
	Change those.

*paddock_command_set_stream*, *paddock_command_set_size*
	Give it a pipe, a pty or a descriptor; size the pty.

*paddock_spawn*
	Start it.

*paddock_process_take_stream*, *paddock_write*
	Take your end of a stream; write to it with no risk of *SIGPIPE*.

*paddock_process_signal*, *paddock_process_signal_group*
	Signal it; its process group.

*paddock_process_wait*, *paddock_process_fd*, *paddock_process_free*
	Wait for it, directly or in *poll*(2); free it, and kill it if it runs.

## Events

*paddock_next_event*, *paddock_events_fd*, *paddock_event_free*
	Take the next decision, question or notice, directly or after *poll*(2).

*paddock_event_kind*, *paddock_event_field*, *paddock_event_field_name*
	Read it.

*paddock_answer*
	Answer a question.

## The library

*paddock_version*
	The release that is running.

# RETURN VALUE

A function that takes a *struct paddock_error* returns 0, or else a negative
errno, and then describes the cause there. A denial is a verdict, not an error.
The setters return nothing: a failure sticks to the object, and whatever uses it
reports that.

# SEE ALSO

*paddock*(1), *paddock-policy*(5)
