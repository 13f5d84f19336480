/* Hands the host's clipboard to the stand-ins for xclip and its like.
 *
 * Trust:     the workload asks whenever it likes. The key is seen on the user's side of the terminal.
 * Invariant: unless the policy opens the clipboard, a press of the paste key lets in one image, soon after
 *            it, and never text. */
#include "run/state.h"

#include <stdlib.h>

#include "base/clock.h"
#include "policy/desktop.h"
#include "run/console/errand.h"
#include "run/host_program.h"
#include "run/say.h"

enum { AFTER_KEY_MS = 5000, LOOKS = 8, CLIPBOARD_BYTES_MAX = 32 * 1024 * 1024 };

/* An owner may label anything as an image, and xclip answers every request with what it has. */
static const struct format {
    const char *type, *magic;
} formats[] = {
    { "image/png", "\x89PNG\r\n\x1a\n" },
    { "image/jpeg", "\xff\xd8\xff" },
    { "image/webp", "RIFF" },
    { "image/gif", "GIF8" },
    { "image/bmp", "BM" },
};

struct request_to_paste {
    const struct run *run;
    enum clipboard_part part;
    bool with_text;
};

/* `type` is NULL for the list of types, and "" for text. */
static int read_clipboard(const struct run *r, const char *type, struct buf *out, struct error *err)
{
    const char *wayland[] = { "wl-paste", "--no-newline", type ? "--type" : "--list-types",
                              type && *type ? type : "text" };
    const char *x11[] = { "xclip", "-selection", "clipboard",
                          "-o",    "-t",         !type ? "TARGETS" : *type ? type : "UTF8_STRING" };
    struct host host = { r->setting, &r->plan };
    struct host_call call = { .argv = { wayland, type ? 4 : 3 }, .output = out };
    int result = getenv("WAYLAND_DISPLAY") ? host_program_run(&host, &call, err) : -ENOENT;

    call.argv = (struct strings){ x11, COUNT(x11) };
    if (result == -ENOENT)
        result = host_program_run(&host, &call, err);
    if (result == -ENOENT)
        return error_set(err, -ENOENT, "the host has neither wl-paste nor xclip. Install one");
    if (result == -EMSGSIZE)
        return error_set(err, -EMSGSIZE, "the clipboard holds more than %zu MiB", out->max / MIB);
    return result < 0 || call.status == 0 ? result
                                          : error_set(err, -ENODATA, "the host's clipboard has none");
}

static const struct format *find_image(struct slice types)
{
    struct slice line;

    for (size_t i = 0; i < COUNT(formats); i++)
        for (struct slice rest = types; slice_next_field(&rest, '\n', &line);)
            if (slice_is(line, formats[i].type))
                return &formats[i];
    return NULL;
}

static int fetch(const struct request_to_paste *q, struct buf *out, struct error *err)
{
    AUTO_BUF types = BUF_INIT(MIB);

    if (q->part == CLIPBOARD_TEXT)
        return read_clipboard(q->run, "", out, err);
    if (read_clipboard(q->run, NULL, &types, err) < 0)
        return err->code;

    const struct format *image = find_image(buf_slice(&types));
    if (q->part == CLIPBOARD_TYPES && (image || q->with_text)) {
        buf_printf(out, "%s%s%s", image ? image->type : "", image ? "\n" : "",
                   q->with_text ? "text/plain\n" : "");
        return 0;
    }
    if (image && read_clipboard(q->run, image->type, out, err) < 0)
        return err->code;
    return image && text_starts(buf_text(out), image->magic)
               ? 0
               : error_set(err, -ENODATA, "the clipboard holds no image");
}

static void hand_in(const void *argument, int client)
{
    AUTO_BUF content = BUF_INIT(CLIPBOARD_BYTES_MAX);
    struct channel c = { client, PARTY_SUPERVISOR, PARTY_WORKLOAD };
    struct error err;

    if (fetch(argument, &content, &err) < 0 ||
        channel_send_file(&c, MSG_CLIPBOARD, buf_slice(&content), &err) < 0)
        desk_reply(client, false, err.text);
}

/* Agents look at the types first, and some try several programs. Even an open clipboard has this limit,
 * which starts afresh every second, since each look costs the host some processes. */
static const char *refusal(struct run *r, enum clipboard_part part, enum clipboard_access access)
{
    int64_t now = clock_ms(), pressed = r->terminal.paste_key_at;

    if (r->plan.in_machine)
        return "the clipboard cannot be read under --vm";
    if (access == CLIPBOARD_NONE)
        return "the policy closes the clipboard";
    if (access == CLIPBOARD_READ) {
        pressed = now - now % 1000;
    } else if (part == CLIPBOARD_TEXT) {
        return "the sandbox cannot read text from the clipboard. Use the terminal's own paste";
    } else if (pressed == 0 || now - pressed > AFTER_KEY_MS) {
        return "the sandbox gets an image from the clipboard only just after the user presses Ctrl-V";
    }
    if (r->paste.pressed != pressed)
        r->paste.looks = 0;
    r->paste.pressed = pressed;
    if (r->paste.looks >= LOOKS)
        return access == CLIPBOARD_READ ? "the clipboard is being read too often"
                                        : "one press of Ctrl-V hands in one image";
    r->paste.looks = part == CLIPBOARD_IMAGE && access == CLIPBOARD_PASTE ? LOOKS : r->paste.looks + 1;
    return NULL;
}

void run_paste(struct run *r, uint32_t part, int client)
{
    enum clipboard_access access = policy_choice(&r->setting->policy, KEY_CLIPBOARD)->number;
    const char *refused = part > CLIPBOARD_TEXT ? "the request is not understood" : refusal(r, part, access);
    struct request_to_paste q = { r, part, access == CLIPBOARD_READ };
    struct error err;

    if (refused)
        desk_reply(client, false, refused);
    else if ((part != CLIPBOARD_TYPES &&
              record_event(&r->record, "paste",
                           part == CLIPBOARD_IMAGE ? "asked the clipboard for an image"
                                                   : "asked the clipboard for text",
                           &err) < 0) ||
             errand_start(hand_in, &q, client, &err) < 0)
        desk_reply(client, false, err.text);
}
