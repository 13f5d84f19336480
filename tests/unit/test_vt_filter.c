#include "rows.h"

#include "proto/vt_filter.h"

#define E "\x1b"
#define ST E "\\"
#define SAME NULL

static const struct row {
    const char *name, *in, *want;
} rows[] = {
    { "text", "plain\r\n\ttext\a\b", SAME },
    { "characters that hold C1 bytes", "\u275d 52 \u00dfG,t=f; \U0001f600 \u00d0@k \u2713 \u00a3\u00db5i",
      SAME },
    { "colours and modes", E "[1;38:2::1:2:3m" E "[?1049h" E "[>1u" E "(B" E "7" E E "[c", SAME },
    { "a control inside a harmless sequence", E "[1\n;2H", SAME },
    { "a title", E "]0;caf\u00e9\a" E "]2;x" ST, SAME },
    { "a link", E "]8;;https://example.com/?a" ST "text" E "]8;;" ST, SAME },
    { "colour queries and resets", E "]11;?\a" E "]104\a" E "]112" ST, SAME },
    { "the console's palette", E "]P0112233" E "]Rtext", SAME },
    { "Konsole's cursor", E "]50;CursorShape=1\a", SAME },
    { "a sixel", E "P0;1q#0~~" ST, SAME },
    { "a capability query", E "P+q544e" ST E "P$qm" ST, SAME },
    { "a copy", E "]52;c;aGk=\a" E "]52;;aGk=" ST E "]52;c;\a", SAME },
    { "a copy in kitty's way", E "]5522;type=write" ST E "]5522;type=wdata:mime=eA==;aGk=" ST, SAME },
    { "a direct image", E "_Ga=T,t=d,f=100;AAAA" ST E "_Gm=0;AA" ST E "_Ga=d" ST, SAME },
    { "an inline image", E "]1337;File=name=eA==;inline=1:AAAA\a" E "]1337;SetMark\a", SAME },
    { "a copy through tmux", E "Ptmux;" E E "]52;c;aGk=\a" ST, SAME },
    { "an image through tmux", E "Ptmux;" E E "_Ga=T;AA" E ST ST, SAME },
    { "a copy through screen, in pieces", E "P" E "]52;c;aG" ST E "Ptk=\a" ST, SAME },

    { "a query", "a" E "]52;c;?\ab" E "]52;;?" ST "c", "abc" },
    { "with no selection", "a" E "]52;?\ab", "ab" },
    { "in 8 bits",
      "a\x9d"
      "52;c;?\x9c"
      "b",
      "ab" },
    { "in UTF-8",
      "a\xc2\x9d"
      "52;c;?\xc2\x9c"
      "b",
      "ab" },
    { "after an end that only some terminals see", E "]52;\x9c;?\a" E "_Ga=T\x9c,t=f;" ST,
      E "]52;" ST ";?\a" E "_Ga=T" ST ",t=f;" ST },
    { "after a bell in an image", E "_Ga=T\a,t=f;" ST, E "_Ga=T" ST ",t=f;" ST },
    { "after the end of a character", "\u275d052;c;?\a", "\u275d052;c;!\a" },
    { "with leading zeros", E "]00052;c;?\a", "" },
    { "with a number that wraps", E "]4294967348;c;?\a" E "]65588;c;?\a", "" },
    { "with a sign", E "]+52;c;?", "+52;c;?" },
    { "with controls in the introducer", E "\n\x7f]5\r2;c;?\a", "" },
    { "with a control before the ?", E "]52;c;\n?\a", "" },
    { "with a character after the ESC", E "\u00e9]52;c;?", "\u00e9]52;c;?" },
    { "ended by another sequence", E "]52;c;?" E "[m", E "[m" },
    { "cancelled", E "]52;c;?\x18x", "x" },
    { "inside a title", E "]0;x" E "]52;c;?\ay", E "]0;x" ST "y" },
    { "joined by a removal", E E "]52;c;?\a]52;c;?", "]52;c;?" },
    { "with its number joined by a removal", E "]5" E "[5i2;c;?", "2;c;?" },
    { "through tmux", "a" E "Ptmux;" E E "]52;c;?\a" ST "b", "ab" },
    { "through tmux, with a parameter", E "P1tmux;" E E "]52;c;?\a" ST, "" },
    { "through two of them", E "Ptmux;" E E "Ptmux;" E E E E "]52;c;?\a" E ST ST, "" },
    { "through tmux, in pieces", E "Ptmux;" E E ST E "Ptmux;]52;c;?\a" ST, E "Ptmux;]52;c;?\a" ST },
    { "through screen", E "P" E "]52;c;?\a" ST, E "P" ST ST },
    { "through screen, cut in the number", E "P" E "]5" ST E "P2;c;?\a" ST, E "P" ST E "P2;c;?\a" ST },
    { "through screen, cut before the ?", E "P" E "]52;c;" ST "?", E "P" ST "?" },
    { "through screen, cut after the ESC", E "P" E ST "]52;c;?", E "P" ST "]52;c;?" },
    { "kitty's read", E "]5522;type=read;Lg==" ST, "" },
    { "kitty's read behind a write", E "]5522;type=write:type=read;Lg==" ST, "" },
    { "kitty's file transfer", E "]5113;ac=send;id=1" ST, "" },
    { "kitty's remote control", E "P@kitty-cmd{\"cmd\":\"ls\"}" ST, "" },
    { "remote control joined by a removal", E "P" E "[5i@kitty-cmd", E "P" ST "@kitty-cmd" },
    { "images from files", E "_Gt=f;Lw==" ST E "_Ga=q,t=t;Lw==" ST E "_Gt=d,t=s;Lw==" ST, "" },
    { "a download", E "]1337;File=name=eA==:AAAA\a" E "]1337;File=inline=1;inline=0:AA\a", "" },
    { "a download whose name says inline", E "]1337;File=name=inline=1:AA\a", "" },
    { "an upload, and a URL", E "]1337;RequestUpload=format=tgz\a" E "]1337;OpenURL=:eA==\a", "" },
    { "iTerm2's ssh mode", E "P2000pdata" ST, "" },
    { "iTerm2's tmux mode, broken up by a control", E "P1\r000pdata" ST, "" },
    { "a font or a profile", E "]50;Command=sh\a" E "]50;CursorShape=1;Command=sh\a" E "]710;x\a", "" },
    { "printing",
      E "[5ia" E "[?10ib\x9b"
        "0i",
      "ab" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    size_t len = strlen(row->in);

    /* In two pieces, cut at every byte; and last, a byte at a time. */
    for (size_t cut = 0; cut <= len + 1; cut++) {
        AUTO_BUF out = BUF_INIT(KIB);
        struct vt_filter f = { 0 };

        for (size_t at = 0, n; at < len; at += n) {
            n = cut > len ? 1 : at < cut ? cut : len - at;
            vt_filter_feed(&f, slice_from(row->in + at, n), &out);
        }
        assert_string_equal(buf_text(&out), row->want ? row->want : row->in);
        assert_true(row->want || !f.removed);
        vt_filter_free(&f);
    }
}

static void feed(struct vt_filter *f, const char *in, const char *want)
{
    AUTO_BUF out = BUF_INIT(KIB);

    vt_filter_feed(f, slice_of(in), &out);
    assert_string_equal(buf_text(&out), want ? want : in);
}

static void opening_the_clipboard_opens_nothing_else(void **state)
{
    struct vt_filter f = { .clipboard_reads = true };

    (void)state;
    feed(&f, E "]52;c;?\a" E "]5522;type=read;Lg==" ST, SAME);
    feed(&f, E "]5113;ac=send" ST, "");
    vt_filter_free(&f);
}

static void modes_are_followed(void **state)
{
    struct vt_filter f = { 0 };

    (void)state;
    feed(&f, E "[?1049;2004h" E "[?25l" E "[2;9r" E "[?7r" E "]0;tit", SAME);
    assert_true(f.modes.alternate && f.modes.bracketed_paste && f.modes.no_cursor && !f.modes.no_wrap);
    assert_true(f.modes.top == 2 && f.modes.bottom == 9);
    assert_false(vt_filter_at_rest(&f));
    feed(&f, "le\a" E "c", SAME);
    assert_true(vt_filter_at_rest(&f) && !f.modes.alternate && f.modes.top == 0);
    vt_filter_free(&f);
}

static void an_endless_head_is_dropped(void **state)
{
    struct vt_filter f = { 0 };

    (void)state;
    feed(&f, E "]", "");
    for (size_t i = 0; i <= VT_HELD_MAX / 16; i++)
        feed(&f, "0000000000000000", "");
    feed(&f, "52;c;?\aafter", "after");
    vt_filter_free(&f);
}

/* If a removal could join two pieces into a request, a second pass would find it. */
static void what_has_passed_holds_no_request(void **state)
{
    static const char *const pieces[] = { E,
                                          E,
                                          "]",
                                          "\033]",
                                          "P",
                                          "\033P",
                                          "_",
                                          "[",
                                          "5",
                                          "2",
                                          "52;",
                                          "c;",
                                          "?",
                                          ";",
                                          "\a",
                                          "\\",
                                          "\033\\",
                                          "\n",
                                          "\x18",
                                          "\x9d",
                                          "\x9c",
                                          "\xc2",
                                          "tmux;",
                                          "@",
                                          "G",
                                          "t=f",
                                          "i",
                                          "\033[5i",
                                          "\033]52;c;?\a" };
    uint32_t seed = 1;

    (void)state;
    for (int round = 0; round < 100000; round++) {
        struct vt_filter first = { 0 }, second = { 0 };
        AUTO_BUF once = BUF_INIT(KIB);
        AUTO_BUF twice = BUF_INIT(KIB);

        for (int i = 0; i < 12; i++) {
            seed = (uint32_t)(seed * 48271ULL % 2147483647);
            vt_filter_feed(&first, slice_of(pieces[seed % COUNT(pieces)]), &once);
        }
        vt_filter_feed(&second, buf_slice(&once), &twice);
        if (second.removed)
            fail_msg("round %d lets through a request to %s", round, second.removed);
        vt_filter_free(&first);
        vt_filter_free(&second);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opening_the_clipboard_opens_nothing_else),
        cmocka_unit_test(modes_are_followed),
        cmocka_unit_test(an_endless_head_is_dropped),
        cmocka_unit_test(what_has_passed_holds_no_request),
    };

    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
