/* xdg-open, xclip and their kin, as they are inside. They have no power of their own: they ask the
 * supervisor.
 */
#include "cli/cli.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/text.h"
#include "proto/channel.h"

enum { COPY_BYTES_MAX = 512 * 1024, EXIT_REFUSED = 1 };

/* reply->body borrows from the channel. */
static int ask(struct channel *supervisor, struct msg request, struct msg *reply, struct error *err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = INSIDE_SOCKET };
    AUTO_FD fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    *supervisor = (struct channel){ fd, PARTY_WORKLOAD, PARTY_SUPERVISOR };
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return error_sys(err, "cannot reach this run's supervisor");
    return channel_send(supervisor, request, err) < 0 ? err->code : channel_receive(supervisor, reply, err);
}

int command_open(struct cli *c, struct error *err)
{
    const char *url = cli_next(c);
    struct channel supervisor;
    struct slice line;
    struct msg reply;

    if (!url || *c->args || url[0] == '-' || strlen(url) > MSG_BODY_MAX) {
        say("%s asks to open a web page on the host. Give it one URL, of at most 8 KiB",
            program_invocation_short_name);
        return EXIT_REFUSED;
    }
    if (ask(&supervisor, (struct msg){ MSG_OPEN, 0, slice_of(url), -1 }, &reply, err) < 0)
        return err->code;
    while (slice_next_field(&reply.body, '\n', &line))
        say("%.*s", SLICE_ARGS(line));
    return reply.number ? 0 : EXIT_REFUSED;
}

struct clipboard_call {
    bool reads;
    const char *type, *file;
};

/* xclip takes any prefix of an option's name. */
static bool abbreviates(const char *word, const char *option)
{
    return strlen(word) > 1 && text_starts(option, word);
}

static void read_xclip(struct cli *c, struct clipboard_call *call)
{
    for (const char *word; (word = cli_next(c));) {
        if (abbreviates(word, "-out"))
            call->reads = true;
        else if (abbreviates(word, "-target") && *c->args)
            call->type = cli_next(c);
        else if (abbreviates(word, "-selection") || abbreviates(word, "-display") ||
                 abbreviates(word, "-loops"))
            (void)cli_next(c);
        else if (word[0] != '-')
            call->file = word;
    }
}

static void read_xsel(struct cli *c, struct clipboard_call *call)
{
    call->reads = isatty(STDIN_FILENO);
    for (const char *word; (word = cli_next(c));) {
        bool letters = word[0] == '-' && word[1] != '-';
        if (text_is(word, "--output") || (letters && strchr(word, 'o')))
            call->reads = true;
        if (text_is(word, "--input") || (letters && strchr(word, 'i')))
            call->reads = false;
    }
}

/* The words that wl-copy is given are its text. */
static void read_wayland(struct cli *c, struct clipboard_call *call, struct buf *text)
{
    for (const char *word; (word = cli_next(c));) {
        if (text_among(word, "-l --list-types"))
            call->type = "TARGETS";
        else if (text_among(word, "-t --type") && *c->args)
            call->type = cli_next(c);
        else if (text_starts(word, "--type="))
            call->type = word + strlen("--type=");
        else if (word[0] != '-')
            buf_printf(text, "%s%s", text->len > 0 ? " " : "", word);
    }
}

/* The terminal does it, as it would for any program. */
static int copy(const struct clipboard_call *call, struct buf *text, struct error *err)
{
    AUTO_BUF sequence = BUF_INIT(2 * (size_t)COPY_BYTES_MAX);
    AUTO_FD terminal = open("/dev/tty", O_WRONLY | O_NOCTTY | O_CLOEXEC);

    if (terminal < 0 || text_starts(call->type, "image")) {
        say("the sandbox can copy only text, and only through a terminal");
        return EXIT_REFUSED;
    }
    if (text->len == 0 &&
        (call->file ? file_read(AT_FDCWD, call->file, text, err) : fd_read_all(STDIN_FILENO, text, err)) < 0)
        return error_wrap(err, "cannot copy");
    buf_add_text(&sequence, "\x1b]52;c;");
    base64_encode(&sequence, buf_slice(text), 0);
    buf_add_text(&sequence, "\a");
    return buf_check(&sequence, err) < 0 ? err->code : fd_write_all(terminal, buf_slice(&sequence), err);
}

int command_clipboard(struct cli *c, struct error *err)
{
    const char *name = program_invocation_short_name;
    struct clipboard_call call = { .reads = text_is(name, "wl-paste"), .type = "" };
    AUTO_BUF text = BUF_INIT(COPY_BYTES_MAX);
    struct channel supervisor;
    struct msg reply;

    if (text_is(name, "xclip"))
        read_xclip(c, &call);
    else if (text_is(name, "xsel"))
        read_xsel(c, &call);
    else
        read_wayland(c, &call, &text);
    if (!call.reads)
        return copy(&call, &text, err);

    enum clipboard_part part = text_is(call.type, "TARGETS")     ? CLIPBOARD_TYPES
                               : text_starts(call.type, "image") ? CLIPBOARD_IMAGE
                                                                 : CLIPBOARD_TEXT;
    if (ask(&supervisor, (struct msg){ MSG_PASTE, part, .fd = -1 }, &reply, err) < 0)
        return err->code;

    AUTO_FD content = reply.fd;
    if (content >= 0)
        return fd_read_all(content, &c->out, err);
    say("%.*s", SLICE_ARGS(reply.body));
    return EXIT_REFUSED;
}
