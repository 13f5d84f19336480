#include "run/json.h"

#include "base/escape.h"

json_t *json_escaped(const char *text)
{
    AUTO_BUF escaped = BUF_INIT(MIB);

    escape_display(&escaped, slice_of(text));
    return escaped.failure ? NULL : json_string(buf_text(&escaped));
}

static int add_to_buf(const char *bytes, size_t len, void *out)
{
    buf_add(out, slice_from(bytes, len));
    return 0;
}

void json_add_escaped(const char *text, struct buf *out)
{
    size_t plain = 0;

    while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\')
        plain++;
    if (!text[plain]) {
        buf_add_text(out, "\"");
        buf_add(out, slice_from(text, plain));
        buf_add_text(out, "\"");
        return;
    }
    json_auto_t *string = json_escaped(text);
    if (!string || json_dump_callback(string, add_to_buf, out, JSON_ENCODE_ANY) < 0)
        out->failure = -ENOMEM;
}

int json_line(const json_t *value, struct buf *out, struct error *err)
{
    if (!value || json_dump_callback(value, add_to_buf, out, JSON_COMPACT) < 0)
        return error_nomem(err);
    buf_add_text(out, "\n");
    return buf_check(out, err);
}
