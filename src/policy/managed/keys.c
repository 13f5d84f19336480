/* What each key of a policy means in a managed one. docs/teams.md has the same table. */
#include "policy/managed/managed.h"

#include "base/text.h"
#include "policy/schema.h"

static const char by_read[] = "files.read caps what it shows";
static const char by_hosts[] = "network.allow and network.deny cap where it leads";
static const char by_limits[] = "limits caps the whole run, a guest included";
static const char harmless[] = "it does not widen the sandbox";

const struct managed_key managed_keys[KEYS] = {
    [KEY_WORKSPACE] = { MANAGED_LOWERS },
    [KEY_READ] = { MANAGED_LISTS },
    [KEY_WRITE] = { MANAGED_LISTS },
    [KEY_HIDE] = { MANAGED_ADDS },
    [KEY_GUARD] = { MANAGED_ADDS },
    [KEY_MASK] = { MANAGED_NOT, by_read },
    [KEY_REVEAL] = { MANAGED_LISTS },
    [KEY_SOCKETS] = { MANAGED_LISTS },
    [KEY_HARD_LINKS] = { MANAGED_LOWERS },
    [KEY_PASS] = { MANAGED_LISTS },
    [KEY_SET] = { MANAGED_ADDS },
    [KEY_PRESET] = { MANAGED_LOWERS },
    [KEY_UNLISTED] = { MANAGED_LOWERS },
    [KEY_ALLOW] = { MANAGED_LISTS },
    [KEY_DENY] = { MANAGED_ADDS },
    [KEY_PUBLISH] = { MANAGED_LISTS },
    [KEY_HOST_PORTS] = { MANAGED_LISTS },
    [KEY_PROXY] = { MANAGED_FIXES },
    [KEY_CA] = { MANAGED_NOT, "it reaches no further host" },
    [KEY_QUIET] = { MANAGED_NOT, "the log has those denials all the same" },
    [KEY_SECRETS] = { MANAGED_NOT, by_hosts },
    [KEY_AGENT_COMMAND] = { MANAGED_NOT, harmless },
    [KEY_AGENT_INSTALL] = { MANAGED_NOT, harmless },
    [KEY_AGENT_ALWAYS] = { MANAGED_NOT, "env.pass caps its variables" },
    [KEY_AGENT_YOLO] = { MANAGED_NOT, "env.pass caps its variables" },
    [KEY_AGENT_MOVED] = { MANAGED_NOT, by_read },
    [KEY_AGENT_INSTRUCTIONS] = { MANAGED_NOT, by_read },
    [KEY_AGENT_SETTINGS] = { MANAGED_NOT, by_read },
    [KEY_AGENT_SHOW] = { MANAGED_NOT, by_read },
    [KEY_AGENT_ENDPOINTS] = { MANAGED_NOT, by_hosts },
    [KEY_MEMORY] = { MANAGED_LOWERS },
    [KEY_PROCESSES] = { MANAGED_LOWERS },
    [KEY_CPUS] = { MANAGED_LOWERS },
    [KEY_TIME] = { MANAGED_LOWERS },
    [KEY_TMP] = { MANAGED_LOWERS },
    [KEY_GPU] = { MANAGED_LOWERS },
    [KEY_VM] = { MANAGED_FIXES },
    [KEY_VM_KERNEL] = { MANAGED_FIXES },
    [KEY_VM_MEMORY] = { MANAGED_NOT, by_limits },
    [KEY_VM_CPUS] = { MANAGED_NOT, by_limits },
    [KEY_VM_ACCEL] = { MANAGED_FIXES },
    [KEY_VM_FILES] = { MANAGED_FIXES },
    [KEY_VM_ROOT] = { MANAGED_LOWERS },
    [KEY_VM_DOCKER] = { MANAGED_LOWERS },
    [KEY_RULES] = { MANAGED_ADDS },
    [KEY_CHECKS] = { MANAGED_ADDS },
    [KEY_MCP] = { MANAGED_NOT, "each server's sandbox is beneath the same ceiling" },
    [KEY_LOG_SIZE] = { MANAGED_FIXES },
    [KEY_SYSLOG] = { MANAGED_FIXES },
    [KEY_GIT_HOSTS] = { MANAGED_NOT, by_hosts },
    [KEY_GIT_REPOS] = { MANAGED_NOT, by_hosts },
    [KEY_PUSH_DEFAULT] = { MANAGED_LOWERS },
    [KEY_SSH_KEYS] = { MANAGED_LISTS },
    [KEY_SSH_HOSTS] = { MANAGED_LISTS },
    [KEY_SSH_COMMITS] = { MANAGED_LOWERS },
    [KEY_OPEN] = { MANAGED_LISTS },
    [KEY_CLIPBOARD] = { MANAGED_LOWERS },
    [KEY_X11] = { MANAGED_LOWERS },
    [KEY_WAYLAND] = { MANAGED_LOWERS },
    [KEY_BUS] = { MANAGED_LOWERS },
    [KEY_SOUND] = { MANAGED_LOWERS },
};

const struct key_info managed_own_keys[OWN_KEYS] = {
    [OWN_WORKSPACES] = { "files", "workspaces", SHAPE_LIST,
                         .about = "Directories, beneath one of which every workspace must lie." },
    [OWN_PERMISSIVE] = { "learn", "permissive", SHAPE_SINGLE, .is = SYNTAX_FLAG,
                         .about = "false forbids `paddock learn --permissive`.",
                         .about_section = "What `paddock learn` may do." },
    [OWN_SHIM_OFF] = { "shim", "bypass", SHAPE_SINGLE, .is = SYNTAX_FLAG,
                       .about = "false forbids PADDOCK_SHIM=off.",
                       .about_section = "The shims that stand before agents on PATH." },
};

int managed_schema(struct arena *a, struct buf *out, struct error *err)
{
    static const char *const meanings[] = {
        [MANAGED_ADDS] = "Added to every policy.",
        [MANAGED_FIXES] = "Holds whatever other policies say.",
        [MANAGED_LOWERS] = "The most that a policy may choose.",
        [MANAGED_LISTS] = "Grants nothing, and is the most that a policy may list.",
    };
    const struct syntax top[] = { *syntax_member(syntax_top, "version"), { NULL } };
    struct key_info keys[KEYS + OWN_KEYS];
    size_t count = 0;

    for (enum key key = 0; key < KEYS; key++) {
        if (managed_keys[key].how <= MANAGED_NOT)
            continue;
        keys[count] = policy_keys[key];
        keys[count].about = arena_printf(a, "%s %s", meanings[managed_keys[key].how], policy_keys[key].about);
        if (!keys[count++].about)
            return error_nomem(err);
    }
    memcpy(keys + count, managed_own_keys, sizeof managed_own_keys);
    return schema_write("paddock managed policy", top, keys, count + OWN_KEYS, out, err);
}
