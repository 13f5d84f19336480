/* Maven's mirrors and repositories, and the logins of the servers that have the same ids. */
#include "run/packages/survey.h"

#include "base/path.h"
#include "proto/xml.h"

/* What is carried over: the children that each element keeps. The rest names paths and proxies, or holds
 * properties, which may be secrets. */
static const struct {
    const char *parents, *children;
} kept[] = {
    { "settings", "mirrors profiles activeProfiles pluginGroups" },
    { "mirrors", "mirror" },
    { "mirror", "id url mirrorOf mirrorOfLayouts layout blocked" },
    { "profiles", "profile" },
    { "profile", "id activation repositories pluginRepositories" },
    { "activation", "activeByDefault jdk" },
    { "repositories", "repository" },
    { "pluginRepositories", "pluginRepository" },
    { "repository pluginRepository", "id url layout releases snapshots" },
    { "releases snapshots", "enabled updatePolicy checksumPolicy" },
    { "activeProfiles", "activeProfile" },
    { "pluginGroups", "pluginGroup" },
};

struct site {
    const char *id, *url;
};

struct settings {
    const char *path;
    struct element root;
    struct buf inside;
};

struct maven {
    struct setting *setting;
    LIST(struct site) sites;
};

static bool is_kept(const char *parent, const char *child)
{
    for (size_t i = 0; i < COUNT(kept); i++)
        if (text_among(parent, kept[i].parents))
            return text_among(child, kept[i].children);
    return false;
}

/* Replaces ${env.NAME}. *ret is empty if anything else is referred to. */
static int value_of(struct maven *m, const struct element *e, const char **ret, struct error *err)
{
    const char *variable;

    if (survey_expand(m->setting->arena, e->text, "env.", ret, &variable, err) < 0)
        return err->code;
    *ret = *ret ? *ret : "";
    return 0;
}

static int add_url(struct maven *m, struct settings *file, const struct element *parent, struct error *err)
{
    struct site site = { xml_child(parent, "id")->text };
    const char *inside = NULL;

    if (value_of(m, xml_child(parent, "url"), &site.url, err) < 0 ||
        (!text_is(xml_child(parent, "blocked")->text, "true") &&
         survey_allow(m->setting, slice_of(site.url),
                      (struct registry){ .is_chosen = true, .where = file->path }, NULL, &inside, err) < 0))
        return err->code;
    xml_write(&file->inside, "url", inside ? inside : strchr(site.url, '@') ? "" : site.url);

    struct site *slot = inside ? LIST_PUSH(m->setting->arena, &m->sites) : &site;
    if (!slot)
        return error_nomem(err);
    *slot = site;
    return 0;
}

static int carry_children(struct maven *m, struct settings *file, const struct element *parent,
                          struct error *err)
{
    for (size_t i = 0; i < parent->children.len; i++) {
        const struct element *e = &parent->children.items[i];
        if (!is_kept(parent->name, e->name))
            continue;
        if (text_is(e->name, "url")) {
            if (add_url(m, file, parent, err) < 0)
                return err->code;
        } else if (e->children.len == 0) {
            xml_write(&file->inside, e->name, e->text);
        } else {
            buf_printf(&file->inside, "<%s>\n", e->name);
            if (carry_children(m, file, e, err) < 0)
                return err->code;
            buf_printf(&file->inside, "</%s>\n", e->name);
        }
    }
    return 0;
}

static int carry_secret(struct maven *m, struct settings *file, const struct strings *urls,
                        const struct element *e, struct error *err)
{
    struct setting *s = m->setting;
    const char *value, *placeholder;

    if (value_of(m, e, &value, err) < 0)
        return err->code;
    if (text_starts(value, "{") && text_ends(value, "}"))
        return strings_add(s->arena, &s->notes,
                           arena_printf(s->arena,
                                        "an encrypted password in %s is left out. Write it as ${env.NAME}",
                                        file->path),
                           err);
    if (survey_bind(s, urls, value, file->path, &placeholder, err) < 0)
        return err->code;
    xml_write(&file->inside, e->name, placeholder);
    return 0;
}

static int carry_server(struct maven *m, struct settings *file, const struct element *server,
                        struct error *err)
{
    const struct element *headers = xml_child(xml_child(server, "configuration"), "httpHeaders");
    const char *id = xml_child(server, "id")->text, *user;
    struct strings urls = { 0 };

    for (size_t i = 0; i < m->sites.len; i++)
        if (text_is(m->sites.items[i].id, id) &&
            strings_add(m->setting->arena, &urls, m->sites.items[i].url, err) < 0)
            return err->code;
    if (urls.len == 0) /* only a project says where it is, and a project's word binds nothing */
        return 0;
    if (value_of(m, xml_child(server, "username"), &user, err) < 0)
        return err->code;
    buf_add_text(&file->inside, "<server>\n");
    xml_write(&file->inside, "id", id);
    xml_write(&file->inside, "username", user);
    if (carry_secret(m, file, &urls, xml_child(server, "password"), err) < 0)
        return err->code;
    buf_add_text(&file->inside, headers->children.len > 0 ? "<configuration><httpHeaders>\n" : "");
    for (size_t i = 0; i < headers->children.len; i++) {
        buf_add_text(&file->inside, "<property>\n");
        xml_write(&file->inside, "name", xml_child(&headers->children.items[i], "name")->text);
        if (carry_secret(m, file, &urls, xml_child(&headers->children.items[i], "value"), err) < 0)
            return err->code;
        buf_add_text(&file->inside, "</property>\n");
    }
    buf_add_text(&file->inside, headers->children.len > 0 ? "</httpHeaders></configuration>\n" : "");
    buf_add_text(&file->inside, "</server>\n");
    return 0;
}

static int read_sites(struct maven *m, struct settings *file, struct error *err)
{
    AUTO_BUF text = BUF_INIT(MIB);

    if (survey_read_text(m->setting, file->path, &text, err) < 0)
        return err->code;
    if (text.len == 0)
        return 0;
    if (xml_parse(m->setting->arena, buf_slice(&text), &file->root, err) < 0)
        return survey_pass_over(m->setting, file->path, err);
    buf_add_text(&file->inside, "<settings>\n");
    return carry_children(m, file, &file->root, err);
}

static int finish(struct maven *m, struct settings *file, struct error *err)
{
    const struct element *servers = xml_child(&file->root, "servers");

    if (!file->root.name)
        return 0;
    buf_add_text(&file->inside, "<servers>\n");
    for (size_t i = 0; i < servers->children.len; i++)
        if (carry_server(m, file, &servers->children.items[i], err) < 0)
            return err->code;
    buf_add_text(&file->inside, "</servers>\n</settings>\n");
    return survey_point_file(m->setting, file->path, &file->inside, err);
}

/* In Maven's installation. A distribution's is left as it is: reading it would slow nearly every start. */
static const char *global_file(struct setting *s)
{
    const char *program = survey_find_program(s, "mvn");
    struct resolved r;
    struct error doubt;

    if (!program || path_resolve(s->arena, program, &r, &doubt) < 0 || path_within(r.path, "/usr/share"))
        return "";
    return path_join(s->arena, path_parent(s->arena, path_parent(s->arena, r.path)), "conf/settings.xml");
}

int registries_add_maven(struct setting *s, struct error *err)
{
    struct settings global = { global_file(s), .inside = BUF_INIT(16 * MIB) },
                    users = { path_join(s->arena, s->places.home, ".m2/settings.xml"),
                              .inside = BUF_INIT(16 * MIB) };
    struct maven m = { s };

    /* A login in one file may be for a site in the other. */
    bool ok = read_sites(&m, &global, err) == 0 && read_sites(&m, &users, err) == 0 &&
              finish(&m, &global, err) == 0 && finish(&m, &users, err) == 0;
    buf_free(&global.inside);
    buf_free(&users.inside);
    return ok ? 0 : err->code;
}
