/* paddock: picks the command, and turns its failure into one message and status 125. */
#include "cli/cli.h"

#include <fcntl.h>
#include <signal.h>

#include "base/shortage.h"
#include "base/text.h"
#include "proto/owner.h"

static int command_version(struct cli *c, struct error *err)
{
    buf_add_text(&c->out, "paddock " VERSION "\n");
    return cli_end(c, "--version", err);
}

/* In the order of the help, which is made from these rows. */
const struct command cli_commands[] = {
    { "run", command_run, true, "[OPTIONS] [--] [COMMAND [ARG...]]",
      "Run a command in a sandbox; with none, your shell." },
    { "why", command_why, true,
      "[OPTIONS] [--program NAME] read PATH | write PATH | connect HOST:PORT | request METHOD URL [BODY]",
      "Say whether something would be allowed, and by which rule. Works inside too." },
    { "policy", command_policy, true,
      "show [OPTIONS] | check [--strict|--managed] [FILE] | init [--user|--repo] | trust [--revoke] | "
      "diff [--json] A B | schema [--managed] | import FILE [--from FORMAT] [--strict] [-o FILE]",
      "Show, check, start, trust, compare or import a policy." },
    { "rules", command_rules, true, "[OPTIONS] [reset [NAME]]",
      "Show what the policy's `rules` remember, or have them forget it." },
    { "check", command_check, false, "NAME",
      "Inside: have the supervisor run a check that the policy names." },
    { "mcp", command_mcp, true, "[OPTIONS] NAME | -- SERVER [ARG...]",
      "Run a local MCP server in a sandbox of its own. Works inside too." },
    { "log", command_log, true, "[RUN] [--json] [--denied] [--follow] [--verify]",
      "Show what a run was allowed and denied." },
    { "report", command_report, true, "[RUN] [-o FILE]", "Make one HTML page of what a run did." },
    { "learn", command_learn, true,
      "[OPTIONS] [--permissive] [-o FILE] [--from RUN...] [-- COMMAND [ARG...]]",
      "Write the policy that covers what a command, or earlier runs, lacked." },
    { "diff", command_diff, true, "[RUN] [--stat] [--json] [-- PATH...]",
      "Show the changes that wait for your decision." },
    { "apply", command_apply, true, "[RUN] [--yes] [--guarded] [--interactive] [--earlier N] [-- PATH...]",
      "Bring them to your files. Status 1: some are left, as for a conflict." },
    { "discard", command_discard, true, "[RUN] [--yes] [-- PATH...]", "Throw them away." },
    { "undo", command_undo, false, "[RUN] [--yes] [--redo] [-- PATH...]",
      "Take back an apply, or a run that was started with --snapshot." },
    { "gc", command_gc, true, "[--older-than DAYS] [--unapplied] [--dry-run]",
      "Free old runs and private homes." },
    { "ps", command_ps, true, "[--all] [--json]",
      "List the runs that are going on; with --all, the others too." },
    { "exec", command_exec, true, "[RUN] [-- COMMAND [ARG...]]",
      "Run one more command, or a shell, in a run's sandbox." },
    { "stop", command_stop, true, "[RUN] [--grace SECONDS]", "End a run: TERM, and after 5 seconds KILL." },
    { "watch", command_watch, true, "[RUN]",
      "See a run's decisions and traffic live, and answer its questions." },
    { "allow", command_allow, true, "[RUN] RULE | --host-port PORT | --publish PORT",
      "Allow one more thing in a run that goes on." },
    { "deny", command_deny, true, "[RUN] RULE | --host-port PORT | --publish PORT",
      "Deny it there, and cut its open connections." },
    { "shim", command_shim, true, "install [--system] AGENT | uninstall [--system] AGENT | list",
      "Make the sandbox the default for an agent's own command." },
    { "secret", command_secret, true, "set NAME | list | rm NAME", "Keep secrets in your keyring." },
    { "vm", command_vm, true, "setup [OPTIONS]", "Prepare the kernel for --vm." },
    { "doctor", command_doctor, false, "[--json]", "Try what this machine can enforce." },
    { "complete", command_complete, true, "-- WORD...", "For your shell: list what the last word can be." },
    { "help", command_help, false, "[COMMAND]", "Show all of this, or one command's part." },
    { "--version", command_version, false, "", "Print the version." },
    { NULL },
};

/* The other names that paddock has inside. The planner makes each with draft_alias. */
static const struct command aliases[] = {
    { "paddock-sign", command_sign },
    { "docker", command_containers },
    { "docker-compose", command_containers },
    { "podman", command_containers },
    { "xdg-open", command_open },
    { "sensible-browser", command_open },
    { "x-www-browser", command_open },
    { "wslview", command_open },
    { "xclip", command_clipboard },
    { "xsel", command_clipboard },
    { "wl-paste", command_clipboard },
    { "wl-copy", command_clipboard },
};

const char *cli_nearest_command(const char *word)
{
    struct nearest nearest = { .word = word };

    for (const struct command *command = cli_commands; command->name; command++)
        nearest_offer(&nearest, command->name);
    return nearest.distance <= 2 ? nearest.best : NULL;
}

/* Otherwise the next file that we open would become the workload's standard output. */
static int fill_standard_descriptors(struct error *err)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            return error_sys(err, "cannot open /dev/null");
    return 0;
}

static int dispatch(struct cli *c, struct error *err)
{
    struct command chosen = { NULL, command_profile, true };

    if (!c->arena)
        return error_nomem(err);
    if (fill_standard_descriptors(err) < 0)
        return err->code;
    (void)signal(SIGCHLD, SIG_DFL); /* ignored, it would make the kernel reap our children for us */
    if (text_is(program_invocation_short_name, OWNED_NAME))
        return command_owned(c, err);
    for (size_t i = 0; i < COUNT(aliases); i++)
        if (text_is(program_invocation_short_name, aliases[i].name))
            return aliases[i].run(c, err);
    if (!*c->args)
        return help_briefly(c, err);
    for (const struct command *command = cli_commands; !chosen.name && command->name; command++)
        if (cli_take(c, command->name))
            chosen = *command;
    if (cli_take(c, "--help") || cli_take(c, "-h"))
        return chosen.name ? help_with(c, &chosen) : command_help(c, err);
    if (chosen.needs_setting && (setting_find(c->arena, &c->setting, err) < 0 || shim_leave_path(c, err) < 0))
        return err->code;
    return chosen.run(c, err);
}

int main(int argc, char **argv)
{
    AUTO(arena) arena = arena_new();
    struct cli c = { arena, argv + (argc > 0), .options.flags.arena = arena, .out = BUF_INIT(256 * MIB) };
    struct error err;

    int status = dispatch(&c, &err);
    if (status < 0 || cli_flush(&c, &err) < 0) {
        shortage_mention(&err);
        say("%s", err.text);
        say_lines(&c.setting.asks);
        status = EXIT_PADDOCK;
    }
    buf_free(&c.setting.asks);
    buf_free(&c.out);
    return status;
}
