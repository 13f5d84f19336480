#include "sandbox/personal.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/path.h"

static const char credential_names[] =
    ".ssh .gnupg .aws .azure .kube .docker .oci .pki .password-store .vault-token .terraform.d .terraformrc "
    ".netrc _netrc .git-credentials .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf .s3cfg .boto .htpasswd "
    ".Xauthority .env .env.* *.env .envrc .dev.vars .*history *_history .*hist .mozilla .thunderbird "
    ".claude .claude.json .codex .gemini google-chrome* chromium BraveSoftware microsoft-edge* "
    "Cookies cookies.sqlite cookies.txt Login?Data logins.json key[34].db gcloud keyrings kwalletd "
    "id_rsa* id_dsa* id_ecdsa* id_ed25519* *_rsa *_ed25519 *_key *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks "
    "*.keystore *.keytab *.kdbx *.gpg *.age *.ovpn *.tfstate *.tfstate.* *.tfvars wallet.dat "
    "kubeconfig* *.kubeconfig rclone.conf hosts.yml auth.json service?account*.json wp-config.php shadow "
    "gshadow";

/* These count in a file of data, and not in source code such as token.h. */
static const char credential_words[] =
    "*credential* *secret* *password* *token *tokens *api?key* *apikey* keys";
static const char data_suffixes[] = "json yaml yml toml ini conf cfg txt csv xml properties db bak";

static const char personal_folders[] =
    "Desktop Documents Downloads Pictures Videos Music Mail Maildir mail mbox Library AppData snap Dropbox "
    "OneDrive* Nextcloud Sync backup*";

/* What a search up the tree looks for, besides dotfiles. */
static const char sought_above[] =
    "package.json node_modules tsconfig.json jsconfig.json pnpm-workspace.yaml *.lock *-lock.* Cargo.toml "
    "rust-toolchain* go.mod go.work pyproject.toml setup.cfg tox.ini pytest.ini conftest.py uv.toml Gemfile "
    "pom.xml settings.gradle* *.config.* HEAD AGENTS.md CLAUDE*.md GEMINI.md";

static const char *const system_state[] = {
    "/etc",          "/sys",       "/run/systemd", "/run/nscd",     "/var/run/nscd", "/run/utmp",
    "/var/run/utmp", "/var/cache", "/var/lib/sss", "/var/lib/dbus", "/var/mail",     "/var/log",
};

static bool matches(const char *name, const char *patterns)
{
    struct slice rest = slice_of(patterns), pattern;
    char text[32];

    while (slice_next_field(&rest, ' ', &pattern))
        if (slice_to_text(pattern, text, sizeof text) && fnmatch(text, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

bool name_is_credential(const char *name)
{
    const char *dot = strrchr(name, '.');
    char stem[NAME_MAX + 1];

    if (matches(name, credential_names))
        return true;
    if (!dot || dot == name)
        return matches(name, credential_words);
    text_format(stem, sizeof stem, "%.*s", (int)(dot - name), name);
    return matches(dot + 1, data_suffixes) && matches(stem, credential_words);
}

bool path_is_credential(const char *path)
{
    struct slice rest = slice_of(path), part;
    char name[NAME_MAX + 1];

    while (slice_next_field(&rest, '/', &part))
        if (!slice_to_text(part, name, sizeof name) || name_is_credential(name))
            return true;
    return false;
}

/* What follows "DIR/" in the path, or "". */
static const char *beneath(const char *path, const char *dir)
{
    return path_within(path, dir) && !text_is(path, dir) ? path + strlen(dir) + !text_is(dir, "/") : "";
}

bool path_is_dotfile(const char *path, const char *home)
{
    return *beneath(path, home) == '.';
}

bool path_is_personal(const char *path, const char *home)
{
    return !strchr(beneath(path, home), '/') && matches(beneath(path, home), personal_folders);
}

/* The first component that is not on the way to the workspace. */
static bool is_sought_above(const char *path, const char *workspace)
{
    char name[NAME_MAX + 1];
    size_t fork = 0;

    for (size_t i = 0; path[i] && path[i] == workspace[i]; i++)
        if (path[i] == '/')
            fork = i + 1;
    text_format(name, sizeof name, "%.*s", (int)strcspn(path + fork, "/"), path + fork);
    return !path_within(path, workspace) && (name[0] == '.' || matches(name, sought_above));
}

bool path_is_probe(const char *path, const char *home, const char *workspace)
{
    for (size_t i = 0; i < COUNT(system_state); i++)
        if (path_within(path, system_state[i]))
            return true;
    return path_within(home, path) || path_within(workspace, path) || path_is_dotfile(path, home) ||
           is_sought_above(path, workspace) || strstr(path, "/__pycache__");
}
