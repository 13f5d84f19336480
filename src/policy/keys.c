/* The policy's keys, and what each accepts. */
#include "policy/policy.h"

#include <limits.h>

#include "base/text.h"
#include "policy/agent.h"
#include "policy/checks.h"
#include "policy/code_host.h"
#include "policy/desktop.h"
#include "policy/history/rule.h"
#include "policy/limits.h"
#include "policy/mask.h"
#include "policy/mcp/server.h"
#include "policy/pattern.h"
#include "policy/program.h"
#include "policy/proxy.h"
#include "policy/request/scope.h"
#include "policy/secret.h"
#include "policy/ssh.h"
#include "policy/vm.h"

/* Slips that YAML accepts. Each would leave a path that names nothing, and so a file that is not hidden. */
static const char *likely_slip(const char *text)
{
    if (text_starts(text, "\u201c") || text_starts(text, "\u2018"))
        return "has curly quotes. Use straight ones";
    if (text_starts(text, " ") || text_starts(text, "\u00a0") || text_ends(text, "\u00a0") ||
        (text_ends(text, " ") && !text_ends(text, "\\ ")))
        return "starts or ends with a space. Remove it";
    return NULL;
}

static int check_path_start(const struct entry *e, struct error *err)
{
    const char *text = e->text, *slip = e->origin.file ? likely_slip(text) : NULL;

    if (slip)
        return error_set(err, -EINVAL, "\"%s\" %s", text, slip);
    if (!*text)
        return error_set(err, -EINVAL, "the path is empty. Name a file or directory");
    if (strlen(text) >= PATH_MAX)
        return error_set(err, -EINVAL, "the path is longer than %d bytes", PATH_MAX - 1);
    if (text[0] == '$')
        return error_set(err, -EINVAL,
                         "\"%s\": variables are not expanded. Write ~/ for the home, or the full path", text);
    if (text[0] == '~' && text[1] && text[1] != '/')
        return error_set(err, -EINVAL, "\"%s\": only ~/ is expanded. Write the full path, or ./%s", text,
                         text);
    return 0;
}

static int check_path(struct arena *a, struct entry *e, struct error *err)
{
    (void)a;
    if (e->origin.file && strchr(e->text, '*'))
        return error_set(err, -EINVAL,
                         "\"%s\": a grant takes no wildcard. Name the directory, and use hide for exceptions",
                         e->text);
    return check_path_start(e, err);
}

static int check_pattern(struct arena *a, struct entry *e, struct error *err)
{
    (void)a;
    if (e->origin.file && strstr(e->text, ", ") && !strstr(e->text, "\\, "))
        return error_set(err, -EINVAL,
                         "\"%s\" looks like a list without its [ ]. Add them, or write \\, for a comma",
                         e->text);
    return check_path_start(e, err) < 0 ? err->code : pattern_check(e->text, err);
}

static int check_variable_name(const char *name, const char *punctuation, struct error *err)
{
    bool ok = *name && !ascii_is_digit(*name);

    for (const char *c = name; ok && *c; c++)
        ok = ascii_is_alnum(*c) || strchr(punctuation, *c);
    if (!ok)
        return error_set(err, -EINVAL, "\"%.80s\" is not a variable's name. Use letters, digits and _", name);
    return 0;
}

static int check_pass(struct arena *a, struct entry *e, struct error *err)
{
    (void)a;
    return check_variable_name(e->text, "_*", err);
}

static int check_set(struct arena *a, struct entry *e, struct error *err)
{
    (void)a;
    return check_variable_name(e->text, "_", err);
}

/* The long form: {host: ..., private: true}, and request rules. */
static int read_long_rule(struct entry *e, const struct syntax *keys, struct error *err)
{
    const struct node *host = node_child(e->node, "host");

    if (syntax_expect(e->node, "a rule (HOST:PORT takes no space)", keys, err) < 0)
        return err->code;
    if (!host)
        return node_fault(e->node, err, "the rule names no host. Add \"host: NAME\"");
    e->text = host->text;
    return node_expect_text(host, "host", err) < 0
               ? err->code
               : node_to_bool(node_child(e->node, "private"), &e->private, err);
}

static int check_rule(struct arena *a, struct entry *e, bool allow, struct error *err)
{
    if (e->node && read_long_rule(e, allow ? syntax_allow : syntax_deny, err) < 0)
        return err->code;
    e->rule = arena_alloc(a, sizeof *e->rule);
    if (!e->rule)
        return error_nomem(err);
    if (net_rule_parse(a, slice_trim(slice_of(e->text)), e->rule, err) < 0)
        return e->node ? node_blame(e->node, err) : err->code;
    e->rule->private = e->private;
    e->rule->deny = !allow;
    e->rule->node = e->node;
    e->rule->origin = e->origin;
    e->text = e->rule->text;
    if (allow && net_rule_check_allow(e->rule, err) < 0)
        return e->node ? node_blame(e->node, err) : err->code;
    return scope_read(a, e->rule, err) < 0 ? err->code : program_check_paths(e->rule, err);
}

static int check_deny(struct arena *a, struct entry *e, struct error *err)
{
    return check_rule(a, e, false, err);
}

static int check_allow(struct arena *a, struct entry *e, struct error *err)
{
    return check_rule(a, e, true, err);
}

static int check_port(struct arena *a, struct entry *e, struct error *err)
{
    uint16_t port;

    (void)a;
    if (net_port_parse(slice_of(e->text), &port, err) < 0)
        return err->code;
    e->number = port;
    return 0;
}

static int check_quiet(struct arena *a, struct entry *e, struct error *err)
{
    (void)a;
    if (!*e->text || strpbrk(e->text, " :"))
        return error_set(err, -EINVAL, "\"%.200s\": write HOST or HOST/PATH, with * as a wildcard", e->text);
    return 0;
}

const struct key_info policy_keys[KEYS] = {
    [KEY_WORKSPACE] = { "files", "workspace", SHAPE_SINGLE, ORDERED, NULL, "none read clone review write",
                        .about = "How the command sees the workspace.",
                        .about_section = "What the command may read and write." },
    [KEY_READ] = { "files", "read", SHAPE_LIST, WIDENS, check_path,
                   .about = "Files and directories to read, at their usual paths." },
    [KEY_WRITE] = { "files", "write", SHAPE_LIST, WIDENS, check_path,
                    .about = "Files and directories to read and write." },
    [KEY_HIDE] = { "files", "hide", SHAPE_LIST, NARROWS, check_pattern,
                   .about = "Patterns, as in gitignore, of what is neither readable nor writable, "
                            "also inside a grant." },
    [KEY_GUARD] = { "files", "guard", SHAPE_LIST, NARROWS, check_pattern,
                    .about = "Patterns of files whose changes are held until you apply them." },
    [KEY_MASK] = { "files", "mask", SHAPE_LIST, WIDENS, mask_check, .structured = true,
                   .members = syntax_mask,
                   .about = "Files that are shown with placeholders for their secrets." },
    [KEY_REVEAL] = { "files", "reveal", SHAPE_LIST, WIDENS, check_path,
                     .about = "Files and directories whose secrets are shown, and not masked." },
    [KEY_SOCKETS] = { "files", "sockets", SHAPE_LIST, WIDENS, check_path,
                      .about = "Unix sockets of the host's, or directories of them." },
    [KEY_HARD_LINKS] = { "files", "hard_links", SHAPE_SINGLE, ORDERED, NULL, "copy keep",
                         .about = "What happens to files in the workspace that are linked to a shared "
                                  "store." },
    [KEY_PASS] = { "env", "pass", SHAPE_LIST, WIDENS, check_pass,
                   .about = "Variables that are passed in, by name; * is a wildcard.",
                   .about_section = "The command's environment." },
    [KEY_SET] = { "env", "set", SHAPE_MAP, WIDENS, check_set, .about = "Variables that are given a value." },
    [KEY_PRESET] = { "network", "preset", SHAPE_SINGLE, ORDERED, NULL, "none locked balanced open",
                     .about = "none: no network. locked: only what is listed. balanced: also "
                              "registries, code hosts and documentation, read-only. open: any public "
                              "host.",
                     .about_section = "What the command may reach." },
    [KEY_UNLISTED] = { "network", "unlisted", SHAPE_SINGLE, ORDERED, NULL, "deny ask",
                       .about = "What happens to a host that is not listed. The default is ask on a "
                                "terminal." },
    [KEY_ALLOW] = { "network", "allow", SHAPE_LIST, WIDENS, check_allow, .structured = true,
                    .members = syntax_allow,
                    .about = "HOST[:PORT], or an entry with request rules. No port means 80 and 443." },
    [KEY_DENY] = { "network", "deny", SHAPE_LIST, NARROWS, check_deny, .structured = true,
                   .members = syntax_deny, .about = "Written as allow is, and beats it. No port means all." },
    [KEY_PUBLISH] = { "network", "publish", SHAPE_LIST, WIDENS, check_port, .is = SYNTAX_PORT,
                      .about = "Ports of servers inside, offered on the host's loopback." },
    [KEY_HOST_PORTS] = { "network", "host_ports", SHAPE_LIST, WIDENS, check_port, .is = SYNTAX_PORT,
                         .about = "Ports of services on the host's loopback, offered inside." },
    [KEY_PROXY] = { "network", "proxy", SHAPE_SINGLE, WIDENS, proxy_check, .structured = true,
                    .members = syntax_proxy,
                    .about = "The proxy through which the outside is reached: a URL, or none." },
    [KEY_CA] = { "network", "ca", SHAPE_LIST, WIDENS, check_path,
                 .about = "Files of further certificate authorities to trust." },
    [KEY_QUIET] = { "network", "quiet", SHAPE_LIST, WIDENS, check_quiet,
                    .about = "HOST or HOST/PATH patterns whose denials are neither asked about nor "
                             "announced." },
    [KEY_SECRETS] = { "secrets", "", SHAPE_MAP, WIDENS, secret_check, .structured = true,
                      .members = syntax_each_secret,
                      .about = "By name. The command gets a placeholder, and only the named hosts the "
                               "real value." },
    [KEY_AGENT_COMMAND] = { "agent", "command", SHAPE_SINGLE, WIDENS, agent_check_command,
                            .about = "The agent's program, as it is named on PATH.",
                            .about_section = "Describes a coding agent, in a profile." },
    [KEY_AGENT_INSTALL] = { "agent", "install", SHAPE_SINGLE, WIDENS, agent_check_text,
                            .about = "How to install it; shown when it is missing." },
    [KEY_AGENT_ALWAYS] = { "agent", "always", SHAPE_SINGLE, WIDENS, agent_check_switches, .structured = true,
                           .members = syntax_switches, .is = SYNTAX_MAP,
                           .about = "What the agent is always started with." },
    [KEY_AGENT_YOLO] = { "agent", "yolo", SHAPE_SINGLE, WIDENS, agent_check_switches, .structured = true,
                         .members = syntax_switches, .is = SYNTAX_MAP,
                         .about = "What --yolo adds, to turn the agent's own prompts off." },
    [KEY_AGENT_MOVED] = { "agent", "moved", SHAPE_MAP, WIDENS, agent_check_moved,
                          .about = "~/PATH: the $VARIABLE by which you may have moved it." },
    [KEY_AGENT_INSTRUCTIONS] = { "agent", "instructions", SHAPE_LIST, WIDENS, agent_check_path,
                                 .about = "~/PATH of instructions that are copied into the private home." },
    [KEY_AGENT_SETTINGS] = { "agent", "settings", SHAPE_LIST, WIDENS, agent_check_settings,
                             .structured = true, .members = syntax_settings,
                             .about = "~/PATH of settings that are copied in, with their secrets masked." },
    [KEY_AGENT_SHOW] = { "agent", "show", SHAPE_LIST, WIDENS, agent_check_path,
                         .about = "~/PATH of what is shown read-only, such as skills and plugins." },
    [KEY_AGENT_ENDPOINTS] = { "agent", "endpoints", SHAPE_LIST, WIDENS, agent_check_endpoint,
                              .structured = true, .members = syntax_endpoint, .is = SYNTAX_MAP,
                              .about = "Where your settings may name a model endpoint of your own." },
    [KEY_MEMORY] = { "limits", "memory", SHAPE_SINGLE, CEILING, limits_check_size,
                     .about = "A size such as 8G, or unlimited.", .about_section = "What a run may use up." },
    [KEY_PROCESSES] = { "limits", "processes", SHAPE_SINGLE, CEILING, limits_check_count,
                        .about = "A number of processes, or unlimited." },
    [KEY_CPUS] = { "limits", "cpus", SHAPE_SINGLE, CEILING, limits_check_cpus,
                   .about = "A number of processors, such as 4 or 0.5, or unlimited." },
    [KEY_TIME] = { "limits", "time", SHAPE_SINGLE, CEILING, limits_check_time,
                   .about = "A time such as 45m or 2h, or unlimited." },
    [KEY_TMP] = { "limits", "tmp", SHAPE_SINGLE, CEILING, limits_check_size,
                  .about = "The size of the private temporary directories, such as 2G, or unlimited." },
    [KEY_GPU] = { "devices", "gpu", SHAPE_SINGLE, ORDERED, NULL, "false true",
                  .about = "Let the command use the GPU.", .about_section = "The host's devices." },
    [KEY_VM] = { "vm", "enabled", SHAPE_SINGLE, WIDENS, NULL, "false true",
                 .about = "Run the command in a virtual machine.", .about_section = "The virtual machine." },
    [KEY_VM_KERNEL] = { "vm", "kernel", SHAPE_SINGLE, WIDENS, vm_check_kernel,
                        .about = "The full path of the guest's kernel." },
    [KEY_VM_MEMORY] = { "vm", "memory", SHAPE_SINGLE, WIDENS, limits_check_size,
                        .about = "The guest's memory, such as 4G." },
    [KEY_VM_CPUS] = { "vm", "cpus", SHAPE_SINGLE, WIDENS, limits_check_count,
                      .about = "The guest's number of processors." },
    [KEY_VM_ACCEL] = { "vm", "accel", SHAPE_SINGLE, WIDENS, NULL, "kvm tcg",
                       .about = "kvm for the hardware's help, tcg for emulation." },
    [KEY_VM_FILES] = { "vm", "files", SHAPE_SINGLE, WIDENS, NULL, "auto virtiofs 9p",
                       .about = "How files reach the guest. auto is virtiofs where that can be had." },
    [KEY_VM_ROOT] = { "vm", "root", SHAPE_SINGLE, WIDENS, NULL, "false true",
                      .about = "Let the command be root in the guest." },
    [KEY_VM_DOCKER] = { "vm", "docker", SHAPE_SINGLE, WIDENS, NULL, "false true",
                        .about = "Run a Docker engine in the guest." },
    [KEY_RULES] = { "rules", "", SHAPE_LIST, NARROWS, history_rule_check, .structured = true,
                    .members = syntax_rule, .is = SYNTAX_MAP,
                    .about = "Rules with a memory: budgets and orders. They only ever take away." },
    [KEY_LOG_SIZE] = { "log", "max_size", SHAPE_SINGLE, WIDENS, limits_check_size,
                       .about = "The most that a run's log may hold, such as 64M.",
                       .about_section = "The record of a run." },
    [KEY_SYSLOG] = { "log", "syslog", SHAPE_SINGLE, WIDENS, NULL, "false true",
                     .about = "Also send decisions to the system's log." },
    [KEY_GIT_HOSTS] = { "git", "hosts", SHAPE_LIST, WIDENS, code_host_check, .structured = true,
                        .members = syntax_code_host, .is = SYNTAX_MAP,
                        .about = "Code hosts, and the rules that each of your repositories there gets.",
                        .about_section = "Scopes a token to your own repositories." },
    [KEY_GIT_REPOS] = { "git", "repos", SHAPE_LIST, WIDENS, code_host_check_repository,
                        .about = "HOST/OWNER/NAME of repositories, besides the workspace's remotes." },
    [KEY_PUSH_DEFAULT] = { "git", "push_default_branch", SHAPE_SINGLE, ORDERED, NULL, "false true",
                           .about = "Allow pushing to a repository's default branch." },
    [KEY_CHECKS] = { "checks", "", SHAPE_MAP, WIDENS, checks_check, .structured = true,
                     .members = syntax_each_check,
                     .about = "By name, the commands that `paddock check` has the supervisor run: "
                              "[PROGRAM, ARG, ...]." },
    [KEY_MCP] = { "mcp", "", SHAPE_MAP, WIDENS, mcp_server_check, .structured = true,
                  .members = syntax_each_server,
                  .about = "By name, local MCP servers, each in a sandbox of its own." },
    [KEY_SSH_KEYS] = { "ssh", "keys", SHAPE_LIST, WIDENS, ssh_check_key,
                       .about = "Keys that may be used, by public file or SHA256: fingerprint.",
                       .about_section = "An SSH agent that filters." },
    [KEY_SSH_HOSTS] = { "ssh", "hosts", SHAPE_LIST, WIDENS, ssh_check_host,
                        .about = "[USER@]HOST[:PORT] that they may log in to." },
    [KEY_SSH_COMMITS] = { "ssh", "sign_commits", SHAPE_SINGLE, ORDERED, NULL, "false true",
                          .about = "Let them sign git commits." },
    [KEY_OPEN] = { "desktop", "open", SHAPE_LIST, WIDENS, desktop_check_open,
                   .about = "Pages that open in your browser unasked.",
                   .about_section = "Your browser, clipboard and display." },
    [KEY_CLIPBOARD] = { "desktop", "clipboard", SHAPE_SINGLE, ORDERED, NULL, "none paste read",
                        .about = "none; paste: when you paste; read: at any time." },
    [KEY_X11] = { "desktop", "x11", SHAPE_SINGLE, ORDERED, NULL, "false true",
                  .about = "Open your X11 display to the command." },
    [KEY_WAYLAND] = { "desktop", "wayland", SHAPE_SINGLE, ORDERED, NULL, "false true",
                      .about = "Open your Wayland display to the command." },
    [KEY_BUS] = { "desktop", "bus", SHAPE_SINGLE, ORDERED, NULL, "false true",
                  .about = "Open your session bus to the command." },
    [KEY_SOUND] = { "desktop", "sound", SHAPE_SINGLE, ORDERED, NULL, "false true",
                    .about = "Open your sound server, with the microphone, to the command." },
};

const char *key_text(const struct key_info *k, char out[KEY_TEXT_MAX])
{
    TEXT_JOIN(out, KEY_TEXT_MAX, k->section, *k->name ? "." : "", k->name);
    return out;
}
