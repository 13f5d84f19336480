#include "cli/board.h"

#define CSI "\x1b["
#define COPY(field, text) text_format(field, sizeof(field), "%s", text)

static const char *text_of(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));

    return text ? text : "";
}

static json_int_t number_of(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

/* NULL if there is no more room. */
static struct board_host *find_host(struct board *b, const char *target)
{
    for (size_t i = 0; i < b->n_hosts; i++)
        if (text_is(b->hosts[i].target, target))
            return &b->hosts[i];
    if (b->n_hosts == BOARD_HOSTS || !*target)
        return NULL;
    COPY(b->hosts[b->n_hosts].target, target);
    return &b->hosts[b->n_hosts++];
}

/* The target is HOST:PORT, or METHOD SCHEME://HOST[:PORT]/PATH. */
static void count_denial(struct board *b, const char *target)
{
    const char *scheme = strstr(target, "://"), *host = scheme ? scheme + 3 : target;
    char text[sizeof b->hosts[0].target];
    size_t len = strcspn(host, "/");
    bool has_port = host[len > 0 ? len - 1 : 0] != ']' && memchr(host, ':', len);

    text_format(text, sizeof text, "%.*s%s", (int)len, host,
                has_port                                         ? ""
                : scheme && scheme > target && scheme[-1] == 's' ? ":443"
                                                                 : ":80");
    struct board_host *h = find_host(b, text);
    if (h)
        h->denied++;
}

static void take_traffic(struct board *b, const json_t *row)
{
    struct board_host *h = find_host(b, text_of(row, "target"));

    if (!h)
        return;
    h->connections = number_of(row, "connections");
    h->requests = number_of(row, "requests");
    h->sent = number_of(row, "sent");
    h->received = number_of(row, "received");
}

void board_add_event(struct board *b, struct slice log_line)
{
    enum { DATE_CHARS = sizeof "2000-01-01T" - 1 };
    json_auto_t *e = json_loadb((const char *)log_line.ptr, log_line.len, 0, NULL);
    const char *time = text_of(e, "time"), *kind = text_of(e, "kind"), *reason = text_of(e, "reason");

    if (text_is(kind, "traffic"))
        take_traffic(b, e);
    if (strlen(time) < DATE_CHARS || text_is(kind, "traffic"))
        return;

    struct board_event *slot = &b->events[b->n_events++ % BOARD_EVENTS];
    slot->denied = text_is(text_of(e, "verdict"), "deny");
    text_format(slot->text, sizeof slot->text, "%.8s %-5s %s %s%s%s%s", time + DATE_CHARS,
                text_of(e, "verdict"), kind, text_of(e, "target"), text_of(e, "message"), *reason ? ": " : "",
                reason);
    if (slot->denied && text_among(kind, "connect request"))
        count_denial(b, text_of(e, "target"));
}

void board_take_scene(struct board *b, const json_t *scene)
{
    const json_t *traffic = json_object_get(scene, "traffic"), *all = json_object_get(scene, "questions");
    const json_t *first = json_array_get(all, 0);

    for (size_t i = 0; i < json_array_size(traffic); i++)
        take_traffic(b, json_array_get(traffic, i));
    b->n_questions = json_array_size(all);
    b->seconds_left = (int)number_of(first, "seconds");
    b->question = (struct query){ .id = (uint32_t)number_of(first, "id"),
                                  .offers = (unsigned)number_of(first, "offers") };
    COPY(b->question.title, text_of(first, "title"));
    COPY(b->question.subject, text_of(first, "subject"));
    COPY(b->question.detail, text_of(first, "detail"));
}

struct page {
    struct buf *out;
    size_t row, rows, columns;
};

/* `style` is the parameters of SGR. */
PRINTF(3, 4) static void line(struct page *p, const char *style, const char *fmt, ...)
{
    AUTO_BUF raw = BUF_INIT(16 * KIB);
    size_t width = 0;
    va_list ap;

    if (p->row >= p->rows)
        return;
    va_start(ap, fmt);
    buf_vprintf(&raw, fmt, ap);
    va_end(ap);
    buf_printf(p->out, CSI "%zu;1H" CSI "0m" CSI "K" CSI "%sm", ++p->row, style);
    for (size_t i = 0; i < raw.len; i++) {
        bool plain = raw.data[i] >= ' ' && raw.data[i] <= '~';
        if ((width += plain ? 1 : 4) > p->columns)
            break;
        buf_printf(p->out, plain ? "%c" : "\\x%02x", raw.data[i]);
    }
}

/* Returns whether it all had room. A subject is cut anywhere, and prose between words. */
static bool wrap(struct page *p, const char *style, const char *text, bool prose, size_t most_rows)
{
    for (; *text && most_rows > 0 && p->row + 2 < p->rows; most_rows--) {
        size_t len = strnlen(text, p->columns);
        const char *space = prose && text[len] ? memrchr(text, ' ', len) : NULL;

        len = space ? (size_t)(space + 1 - text) : len;
        line(p, style, "%.*s", (int)len, text);
        text += len;
    }
    return !*text;
}

static bool draw_question(const struct board *b, struct page *p)
{
    const struct query *q = &b->question;

    if (!q->id)
        return false;
    line(p, "1", "%s (%d s left; %zu waiting)", q->title, b->seconds_left, b->n_questions);
    bool whole = wrap(p, "1", q->subject, false, p->rows) && wrap(p, "0", q->detail, true, p->rows);
    if (whole)
        line(p, "7", "%s%s%sn no", q->offers & OFFER_ONCE ? "y once   " : "",
             q->offers & OFFER_RUN ? "r for this run   " : "", q->offers & OFFER_ALWAYS ? "a always   " : "");
    else
        line(p, "7", "Enlarge the window to see all of it.");
    line(p, "0", "%s", "");
    return whole;
}

static const char *size_text(json_int_t bytes, char out[16])
{
    const char *unit = "KMGTPE";
    json_int_t scale = 1024;

    for (; bytes / scale >= 1000; scale *= 1024)
        unit++;
    if (bytes < 1000)
        text_format(out, 16, "%d", (int)bytes);
    else
        text_format(out, 16, "%.1f%c", (double)bytes / (double)scale, *unit);
    return out;
}

static void draw_hosts(const struct board *b, struct page *p, size_t room)
{
    enum { COUNTS_WIDTH = 40, NAME_WIDTH_MAX = 80 };
    size_t left = p->columns > COUNTS_WIDTH + 12 ? p->columns - COUNTS_WIDTH : 12;
    int width = left < NAME_WIDTH_MAX ? (int)left : NAME_WIDTH_MAX;
    size_t first = b->selected < room ? 0 : b->selected + 1 - room;

    line(p, "4", "  %-*s %6s %6s %7s %7s %6s", width, "HOST", "CONNS", "REQS", "SENT", "RECV", "DENIED");
    for (size_t i = first; i < b->n_hosts && i < first + room; i++) {
        const struct board_host *h = &b->hosts[i];
        size_t len = strlen(h->target);
        bool long_name = len > (size_t)width; /* its end says whose it is */
        char sent[16], received[16];

        line(p, i == b->selected ? "1" : "0", "%s %s%-*s %6lld %6lld %7s %7s %6lld",
             i == b->selected ? ">" : " ", long_name ? "..." : "", long_name ? 0 : width,
             h->target + (long_name ? len + 3 - (size_t)width : 0), (long long)h->connections,
             (long long)h->requests, size_text(h->sent, sent), size_text(h->received, received),
             (long long)h->denied);
    }
    line(p, "0", "%s", "");
}

static void draw_events(const struct board *b, struct page *p)
{
    line(p, "4", "DECISIONS (UTC)");

    size_t shown = p->rows - p->row < BOARD_EVENTS ? p->rows - p->row : BOARD_EVENTS;
    for (size_t n = b->n_events > shown ? b->n_events - shown : 0; n < b->n_events; n++)
        line(p, b->events[n % BOARD_EVENTS].denied ? "1" : "0", "%s", b->events[n % BOARD_EVENTS].text);
    while (p->row < p->rows)
        line(p, "0", "%s", "");
}

bool board_draw(const struct board *b, size_t rows, size_t columns, struct buf *out)
{
    size_t status_rows = *b->status ? (strlen(b->status) + columns - 1) / columns : 1;
    struct page p = { out, 0, rows > status_rows ? rows - status_rows : 0, columns };

    line(&p, "7", "%-*s", (int)(columns < KIB ? columns : KIB), b->title);
    bool whole = draw_question(b, &p);
    draw_hosts(b, &p, (p.rows - p.row) / 3 + 1);
    draw_events(b, &p);

    p.rows = rows;
    if (!*b->status)
        line(&p, "7", "Up/Down select   + allow   - deny   q quit");
    for (size_t at = 0; at < strlen(b->status); at += columns)
        line(&p, "7", "%s", b->status + at);
    buf_add_text(out, CSI "0m");
    return whole;
}
