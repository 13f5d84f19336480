/* paddock complete -- WORD...
 *
 * Answers the scripts in packaging/completions, from the tables of commands, options and keys. The last word
 * is the one being typed. The first line says what the shell should add by itself: "nothing", "files", or
 * "command N" where the word after the first N is a program's name. Each further line is a
 * word, a tab and a description.
 *
 * Invariant: it changes nothing, loads no policy, and offers only words that need no quoting. */
#include "cli/cli.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/usage.h"
#include "import/import.h"
#include "policy/shipped.h"
#include "run/runs.h"

struct completion {
    struct cli *cli;
    const char *command; /* "" if there is none */
    struct terms terms;

    /* Where the words so far have led. */
    unsigned form;
    size_t next;          /* the first term that an argument can still be */
    bool ended_options;   /* by "--" */
    struct term wanting;  /* an option that waits for its value */
    size_t last_argument; /* its place among the words */

    const char *kept, *typed; /* "--network=" and "no" */
    bool files;
    struct buf words;
};

static void offer(struct completion *k, const char *word, const char *description)
{
    if (!text_starts(word, k->typed))
        return;
    for (const char *p = word; *p; p++)
        if (!ascii_is_alnum(*p) && !strchr("._-", *p))
            return;
    buf_printf(&k->words, "%s%s\t", k->kept, word);
    escape_display(&k->words, slice_of(description));
    buf_add_text(&k->words, "\n");
}

/* `list` is "a b c", "a|b|c" or "a, b or c". */
static void offer_each(struct completion *k, const char *list)
{
    char word[64];

    for (size_t n; (n = strcspn(list, " |,")) > 0; list += n + strspn(list + n, " |,"))
        if (slice_to_text(slice_from(list, n), word, sizeof word) && !text_is(word, "or"))
            offer(k, word, "");
}

static void offer_commands(struct completion *k)
{
    for (const struct command *command = cli_commands; command->name; command++)
        offer(k, command->name, command->summary);
}

static void offer_profiles_in(struct completion *k, const char *config)
{
    const char *path = path_join(k->cli->arena, config, "profiles");
    AUTO_DIR listing = path ? dir_open(AT_FDCWD, path) : NULL;
    char name[256];

    for (const struct dirent *e; listing && (e = dir_next(listing));)
        if (text_ends(e->d_name, ".yaml") &&
            slice_to_text(slice_from(e->d_name, strlen(e->d_name) - strlen(".yaml")), name, sizeof name) &&
            !shipped_named(name))
            offer(k, name, "a profile");
}

static void offer_profiles(struct completion *k, bool agents_only)
{
    for (const struct shipped *s = shipped_profiles; s->name; s++)
        if (*s->command || !agents_only)
            offer(k, s->name, *s->command ? "an agent" : "a profile");
    offer_profiles_in(k, k->cli->setting.places.config);
    offer_profiles_in(k, SYSTEM_CONFIG);
}

/* Other workspaces' old runs are many, and come only once something is typed. */
static int offer_runs(struct completion *k, struct error *err)
{
    const struct setting *s = &k->cli->setting;
    bool needs_life = text_among(k->command, "exec stop watch allow deny");
    struct strings names = { 0 };
    struct runs runs;

    if (runs_list(s->arena, &s->places, &runs, err) < 0)
        return err->code;
    for (size_t i = 0; i < runs.len; i++) {
        const struct run_info *run = &runs.items[i];
        if (!run_is_alive(run) && (needs_life || !(*k->typed || run_is_in(run, s->workspace.root))))
            continue;
        offer(k, run->id, run->program);
        if (!*run->name || strings_have(&names, run->name))
            continue;
        offer(k, run->name, run->program);
        if (strings_add(s->arena, &names, run->name, err) < 0)
            return err->code;
    }
    return 0;
}

static int offer_value(struct completion *k, const char *option, const char *value, struct error *err)
{
    const char *choices = text_is(value, "FORMAT") ? IMPORT_FORMATS : cli_option_choices(option);

    if (choices)
        offer_each(k, choices);
    else if (!usage_is_value(value))
        offer_each(k, value);
    else if (text_is(option, "--profile") || text_is(value, "AGENT"))
        offer_profiles(k, text_is(value, "AGENT"));
    else if (text_is(value, "COMMAND"))
        offer_commands(k);
    else if (text_among(value, "RUN RUN..."))
        return offer_runs(k, err);
    k->files |= text_among(value, "PATH PATH... PATTERN FILE FILE... DIR A B");
    return 0;
}

static bool applies(const struct completion *k, const struct term *t)
{
    return t->form == 0 || t->form == k->form || (k->form == 0 && t->opens);
}

/* Adds a term for each of the options that "[OPTIONS]" stands for. */
static int spell_out_options(struct completion *k, unsigned form, struct error *err)
{
    struct option_text o;

    for (size_t i = 0; cli_option_at(i, &o); i++) {
        struct term *t = LIST_PUSH(k->cli->arena, &k->terms);
        if (!t)
            return error_nomem(err);
        *t = (struct term){ o.name, o.value, form };
    }
    return 0;
}

static const struct term *find_term(const struct completion *k, const char *word)
{
    for (size_t i = 0; i < k->terms.len; i++)
        if (applies(k, &k->terms.items[i]) && !usage_is_value(word) && text_is(k->terms.items[i].word, word))
            return &k->terms.items[i];
    return NULL;
}

/* The term that the next argument would be. What stands after a "--" is reached only by one. */
static const struct term *next_argument(const struct completion *k)
{
    for (size_t i = k->next; i < k->terms.len; i++) {
        const struct term *t = &k->terms.items[i];
        if (!applies(k, t) || usage_is_option(t->word) || text_is(t->word, "OPTIONS"))
            continue;
        if (!text_is(t->word, "--"))
            return t;
        if (!text_is(k->command, "run"))
            break;
    }
    return NULL;
}

static bool starts_program(const struct completion *k, const struct term *t)
{
    return t && text_among(t->word, "COMMAND SERVER") && !text_is(k->command, "help");
}

static bool is_in_program(const struct completion *k)
{
    const struct term *t = next_argument(k);

    return t && text_is(t->word, "ARG...");
}

static void follow(struct completion *k, const char *word, size_t place)
{
    bool is_option = !k->ended_options && usage_is_option(word);
    const struct term *t = k->ended_options ? NULL : find_term(k, word);

    if (k->wanting.value && !text_ends(k->wanting.value, "...")) {
        k->wanting.value = NULL;
        return;
    }
    if (k->wanting.value && word[0] != '-')
        return;
    k->wanting = t ? *t : (struct term){ 0 };
    if (!t && !is_option)
        t = next_argument(k);
    if (t && t->form)
        k->form = t->form;
    if (!t || is_option)
        return;
    k->ended_options |= text_is(t->word, "--");
    k->next = (size_t)(t - k->terms.items) + !text_ends(t->word, "...");
    k->last_argument = place;
}

static void offer_options(struct completion *k)
{
    for (size_t i = 0; i < k->terms.len; i++) {
        const struct term *t = &k->terms.items[i];
        struct option_text o = { .help = "" };
        for (size_t n = 0; cli_option_at(n, &o) && o.name != t->word; n++)
            o.help = "";
        if (applies(k, t) && usage_is_option(t->word))
            offer(k, t->word, o.help);
    }
}

static int offer_all(struct completion *k, struct error *err)
{
    const char *equals = k->ended_options || k->typed[0] != '-' ? NULL : strchr(k->typed, '=');
    const struct term *t = next_argument(k);

    if (equals) {
        const char *name = arena_copy(k->cli->arena, slice_from(k->typed, (size_t)(equals - k->typed)));
        if (!name || !(k->kept = arena_printf(k->cli->arena, "%s=", name)))
            return error_nomem(err);
        k->typed = equals + 1;
        t = find_term(k, name);
        return t && t->value ? offer_value(k, t->word, t->value, err) : 0;
    }
    if (k->typed[0] == '-' && !k->ended_options) {
        offer_options(k);
        return 0;
    }
    if (k->wanting.value)
        return offer_value(k, k->wanting.word, k->wanting.value, err);
    for (size_t i = 0; k->form == 0 && i < k->terms.len; i++)
        if (k->terms.items[i].opens && &k->terms.items[i] != t && ascii_is_alpha(k->terms.items[i].word[0]) &&
            !usage_is_value(k->terms.items[i].word))
            offer(k, k->terms.items[i].word, "");
    return t ? offer_value(k, "", t->word, err) : 0;
}

static int read_terms(struct completion *k, char **words, struct error *err)
{
    const char *usage = "[OPTIONS] AGENT [ARG...] | -- COMMAND [ARG...]";

    for (const struct command *command = cli_commands; words[1] && command->name; command++) {
        if (text_is(command->name, words[0])) {
            k->command = command->name;
            usage = command->usage;
        }
    }
    if (usage_read(k->cli->arena, usage, &k->terms, err) < 0)
        return err->code;
    for (size_t i = 0; i < k->terms.len; i++)
        if (text_is(k->terms.items[i].word, "OPTIONS") &&
            spell_out_options(k, k->terms.items[i].form, err) < 0)
            return err->code;
    return 0;
}

static int complete(struct completion *k, char **words, struct error *err)
{
    struct buf *out = &k->cli->out;

    if (read_terms(k, words, err) < 0)
        return err->code;

    size_t place = *k->command ? 1 : 0;
    for (; words[place + 1] && !is_in_program(k); place++)
        follow(k, words[place], place);
    k->typed = words[place];

    bool is_argument = !k->wanting.value && (k->ended_options || k->typed[0] != '-');

    /* Not by the program's own completer: make's evaluates the workspace's Makefile, and outside any sandbox.
     */
    if (is_in_program(k)) {
        buf_add_text(out, "files\n");
        return 0;
    }
    if (is_argument && starts_program(k, next_argument(k))) {
        buf_printf(out, "command %zu\n", place);
        return 0;
    }
    if (place == 0)
        offer_commands(k);
    if (offer_all(k, err) < 0 || buf_check(&k->words, err) < 0)
        return err->code;
    buf_printf(out, "%s\n%s", k->files ? "files" : "nothing", buf_text(&k->words));
    return 0;
}

int command_complete(struct cli *c, struct error *err)
{
    struct completion k = { c, "", .kept = "", .words = BUF_INIT(16 * MIB) };

    if (!cli_take(c, "--") || !*c->args)
        return error_set(err, -EINVAL, "Usage: paddock complete -- WORD...");
    int r = complete(&k, c->args, err);
    buf_free(&k.words);
    return r;
}
