#include "proto/vt_strings.h"

static uint8_t last(struct slice s)
{
    return s.len > 0 ? s.ptr[s.len - 1] : 0;
}

/* Whether `key` is given only values among `allowed`. Terminals differ on which of two wins. */
static bool only_has(struct slice head, const char *key, const char *separators, const char *allowed)
{
    while (head.len > 0) {
        char value[16];
        size_t len = 0;
        struct slice pair;

        while (len < head.len && !slice_has(slice_of(separators), head.ptr[len]))
            len++;
        pair = slice_from(head.ptr, len);
        head = len < head.len ? slice_from(head.ptr + len + 1, head.len - len - 1) : slice_of("");
        if (slice_has(pair, ' ') || (slice_skip(&pair, key) && !(slice_to_text(pair, value, sizeof value) &&
                                                                 text_among(value, allowed))))
            return false;
    }
    return true;
}

/* SELECTION;DATA, where the data "?" is a query. */
static enum vt_verdict judge_clipboard(struct slice head, bool ended)
{
    if (last(head) == '?' || last(head) == ' ')
        return VT_READS_CLIPBOARD;
    return ended || (head.len >= 2 && head.ptr[head.len - 2] == ';' && last(head) != ';') ? VT_PASS
                                                                                          : VT_UNDECIDED;
}

/* KEY=VALUE:KEY=VALUE;DATA */
static enum vt_verdict judge_kitty_clipboard(struct slice head, bool ended)
{
    if (!ended && last(head) != ';')
        return VT_UNDECIDED;
    return only_has(head, "type=", ":;", "write wdata walias") && slice_skip(&head, "type=")
               ? VT_PASS
               : VT_READS_CLIPBOARD;
}

/* Its commands also open URLs, upload files, and report variables, so the harmless ones are listed. */
static enum vt_verdict judge_iterm(struct slice head, bool ended)
{
    static const char harmless[] =
        "AddAnnotation AddHiddenAnnotation Block Capabilities ClearCapturedOutput ClearScrollback Copy "
        "CopyToClipboard CurrentDir CursorShape EndCopy FileEnd FilePart HighlightCursorLine PopKeyLabels "
        "PushKeyLabels RemoteHost ReportCellSize RequestAttention SetColors SetKeyLabel "
        "SetMark "
        "SetUserVar ShellIntegrationVersion StealFocus UnicodeVersion";
    struct slice name = head;
    char text[32];

    if (!ended && last(head) != '=' && last(head) != ':')
        return VT_UNDECIDED;
    bool has_value = slice_cut(&head, '=', &name);
    if (!has_value || !(slice_is(name, "File") || slice_is(name, "MultipartFile")))
        return slice_to_text(name, text, sizeof text) && text_among(text, harmless) ? VT_PASS
                                                                                    : VT_REACHES_HOST;
    if (!ended && last(head) != ':')
        return VT_UNDECIDED;

    /* A file that is not shown inline is downloaded. */
    struct slice start = head;
    bool shown = slice_skip(&start, "inline=1") || slice_contains(head, slice_of(";inline=1"));
    return shown && only_has(head, "inline=", ";:", "1") ? VT_PASS : VT_REACHES_HOST;
}

/* A font could make a question unreadable, and Konsole takes any setting of a profile, even its command. */
static enum vt_verdict judge_font(struct slice head, bool ended)
{
    if (!ended)
        return VT_UNDECIDED;
    return slice_is(head, "?") || (slice_skip(&head, "CursorShape=") && head.len == 1) ? VT_PASS
                                                                                       : VT_REACHES_HOST;
}

static const struct suspect {
    uint32_t number;
    enum vt_verdict (*judge)(struct slice head, bool ended); /* NULL: it never passes */
} suspects[] = {
    { 46, NULL }, /* xterm: names a log file */
    { 50, judge_font },
    { 51, NULL }, /* Emacs's terminals: open a file, or call a function */
    { 52, judge_clipboard },
    { 55, NULL },  /* rxvt: writes the scrollback to a file */
    { 72, NULL },  /* kitty: drag and drop */
    { 710, NULL }, /* rxvt: sets the font */
    { 1337, judge_iterm },
    { 5113, NULL }, /* kitty: file transfer */
    { 5522, judge_kitty_clipboard },
};

static const struct suspect *find(uint32_t number)
{
    for (size_t i = 0; i < COUNT(suspects); i++)
        if (suspects[i].number == number)
            return &suspects[i];
    return NULL;
}

bool vt_osc_is_suspect(uint32_t number)
{
    return number > UINT16_MAX || find(number); /* a larger one may wrap round */
}

bool vt_osc_may_become_suspect(uint32_t number)
{
    for (size_t i = 0; i < COUNT(suspects); i++)
        for (uint32_t start = suspects[i].number; start > 0; start /= 10)
            if (start == number)
                return true;
    return number == 0 || number > UINT16_MAX;
}

enum vt_verdict vt_judge_osc(uint32_t number, struct slice head, bool ended)
{
    const struct suspect *s = find(number);

    return s && s->judge ? s->judge(head, ended) : VT_REACHES_HOST;
}

/* KEY=VALUE,KEY=VALUE;DATA. Any medium but "direct" names a file or shared memory, to read or to delete. */
enum vt_verdict vt_judge_graphics(struct slice head, bool ended)
{
    if (!ended && last(head) != ';')
        return VT_UNDECIDED;
    return only_has(head, "t=", ",;", "d") ? VT_PASS : VT_REACHES_HOST;
}
