#include "policy/origin.h"

#include "base/text.h"

static const char *const layer_names[LAYERS] = {
    [LAYER_DEFAULT] = "default",       [LAYER_PROFILE] = "profile",
    [LAYER_SYSTEM] = "system",         [LAYER_USER] = "user",
    [LAYER_REPOSITORY] = "repository", [LAYER_WORKSPACE] = "workspace",
    [LAYER_POLICY_FLAG] = "--policy",  [LAYER_FLAGS] = "flags",
    [LAYER_LIVE] = "this run",         [LAYER_MANAGED] = "managed",
};

const char *origin_text(struct origin o, char out[ORIGIN_TEXT_MAX])
{
    if (o.file && o.line == 0)
        text_format(out, ORIGIN_TEXT_MAX, "%s: %s", layer_names[o.layer], o.file);
    else if (o.file)
        text_format(out, ORIGIN_TEXT_MAX, "%s: %s:%u", layer_names[o.layer], o.file, o.line);
    else
        text_format(out, ORIGIN_TEXT_MAX, "%s", layer_names[o.layer]);
    return out;
}

bool origin_is_cited(const char *text, enum policy_layer layer)
{
    char start[32];

    TEXT_JOIN(start, sizeof start, "(", layer_names[layer], ": ");
    return strstr(text, start) != NULL;
}
