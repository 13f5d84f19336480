/* cli: what the commands share. Each has a file of its own. */
#pragma once

#include "run/say.h"
#include "run/setting.h"

struct cli {
    struct arena *arena;
    char **args; /* those not yet taken; ends in NULL */
    struct setting setting;
    struct options options;
    const char *users_path; /* PATH, before the shims were taken off it */
    struct buf out;         /* printed on standard output when the command returns */
};

/* Each returns the exit status, or a negative errno, which ends in status 125. */
MUST_USE int command_run(struct cli *c, struct error *err);
MUST_USE int command_profile(struct cli *c, struct error *err); /* `paddock` with no subcommand */
MUST_USE int command_why(struct cli *c, struct error *err);
MUST_USE int command_policy(struct cli *c, struct error *err);
MUST_USE int command_policy_import(struct cli *c, struct error *err);
MUST_USE int command_policy_diff(struct cli *c, struct error *err);
MUST_USE int command_log(struct cli *c, struct error *err);
MUST_USE int command_report(struct cli *c, struct error *err);
MUST_USE int command_learn(struct cli *c, struct error *err);
MUST_USE int command_diff(struct cli *c, struct error *err);
MUST_USE int command_discard(struct cli *c, struct error *err);
MUST_USE int command_gc(struct cli *c, struct error *err);
MUST_USE int command_ps(struct cli *c, struct error *err);
MUST_USE int command_exec(struct cli *c, struct error *err);
MUST_USE int command_stop(struct cli *c, struct error *err);
MUST_USE int command_watch(struct cli *c, struct error *err);
MUST_USE int command_allow(struct cli *c, struct error *err);
MUST_USE int command_deny(struct cli *c, struct error *err);
MUST_USE int command_shim(struct cli *c, struct error *err);
MUST_USE int command_rules(struct cli *c, struct error *err);
MUST_USE int command_check(struct cli *c, struct error *err);
MUST_USE int command_mcp(struct cli *c, struct error *err);
MUST_USE int command_apply(struct cli *c, struct error *err);
MUST_USE int command_undo(struct cli *c, struct error *err);
MUST_USE int command_vm(struct cli *c, struct error *err);
MUST_USE int command_secret(struct cli *c, struct error *err);
MUST_USE int command_doctor(struct cli *c, struct error *err);
MUST_USE int command_complete(struct cli *c, struct error *err);
MUST_USE int command_help(struct cli *c, struct error *err);
MUST_USE int command_containers(struct cli *c, struct error *err); /* when it is run as docker */
MUST_USE int command_sign(struct cli *c, struct error *err);       /* when it is run as paddock-sign */
MUST_USE int command_owned(struct cli *c, struct error *err);      /* when libpaddock runs it */
MUST_USE int command_open(struct cli *c, struct error *err);       /* as xdg-open and its kin */
MUST_USE int command_clipboard(struct cli *c, struct error *err);  /* as xclip and its kin */

/* Takes the next argument if it is `word`; takes it whatever it is, or returns NULL. */
bool cli_take(struct cli *c, const char *word);
const char *cli_next(struct cli *c);

/* Fails if an argument is left. */
MUST_USE int cli_end(const struct cli *c, const char *usage, struct error *err);

/* Fails inside a sandbox, where `paddock COMMAND` could only mislead. */
MUST_USE int cli_need_outside(const char *command, struct error *err);

struct msg;

/* attend.c: inside, sends a MSG_CHECK or MSG_MCP, copies the streams, and returns the exit status. */
MUST_USE int cli_attend(const struct msg *request, struct error *err);

/* Writes a file that is not there yet, whole or not at all. */
MUST_USE int cli_create_file(const char *path, struct slice bytes, struct error *err);

/* Prints and empties c->out. */
MUST_USE int cli_flush(struct cli *c, struct error *err);

/* Prints c->out and the question, and reads yes or no from standard input. Anything else is no. */
MUST_USE int cli_confirm(struct cli *c, const char *question, bool *ret, struct error *err);

/* options.c: takes the options that shape a policy, up to the first other word or "--". */
MUST_USE int cli_options(struct cli *c, struct error *err);
MUST_USE int cli_option(struct cli *c, struct error *err); /* just one */
void cli_describe_options(struct buf *out);

struct option_text {
    const char *name, *value, *help; /* no value: NULL */
};

/* False past the last option. */
bool cli_option_at(size_t index, struct option_text *ret);

/* The values that an option takes, separated by spaces; NULL if it is none with a fixed choice. */
const char *cli_option_choices(const char *name);

/* run.c: takes the rest as the command, and picks its profile. `spelt_out`: it came after a subcommand. */
MUST_USE int cli_command_to_run(struct cli *c, bool spelt_out, struct error *err);

/* why.c: decides as `paddock why` does outside, once the setting is loaded. */
struct decision;
MUST_USE int cli_decide(struct cli *c, uint32_t question, struct slice subject, struct decision *ret,
                        struct error *err);

struct command {
    const char *name;
    int (*run)(struct cli *c, struct error *err);
    bool needs_setting;
    const char *usage, *summary; /* what follows the name; one sentence */
};

/* main.c: ends in a row with no name. */
extern const struct command cli_commands[];

/* help.c: for `paddock` alone, and for `paddock COMMAND --help`. */
MUST_USE int help_briefly(struct cli *c, struct error *err);
int help_with(struct cli *c, const struct command *command);

/* shim.c: takes the shims off PATH, once the setting is found. */
MUST_USE int shim_leave_path(struct cli *c, struct error *err);

/* main.c: the nearest subcommand to a word that is none. */
const char *cli_nearest_command(const char *word);
