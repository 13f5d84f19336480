#include "rows.h"

#include "proto/xml.h"

#define EIGHT_DEEP "<a><a><a><a><a><a><a><a>"

static const struct row {
    const char *name, *text;
    const char *b;       /* the text of the root's first <b>, */
    const char *problem; /* or part of the error */
} rows[] = {
    { "plain", "<a><c/><b> x y </b><b>z</b></a>", "x y" },
    { "absent", "<a/>", "" },
    { "declaration and mark", "\xef\xbb\xbf<?xml version=\"1.0\"?>\n<a><b>x</b ></a>", "x" },
    { "attributes", "<a x=\"/>\" y='\">'><b z=\"1\">x</b></a>", "x" },
    { "comments", "<!-- <a> --><a><!-- <b>old</b> --><b>n<!-- -->ew</b></a>", "new" },
    { "references", "<a><b>&lt;&amp;lt;&#65;&#xe9;&#x20AC;&#x1F600;</b></a>",
      "<&lt;A\u00e9\u20ac\U0001F600" },
    { "a section", "<a><b><![CDATA[<&]]></b></a>", "<&" },
    { "a doctype", "<!DOCTYPE a [<!ENTITY e \"x\">]><a/>", .problem = "expected an element" },
    { "an unknown entity", "<a>\n&secret;</a>", .problem = "line 2" },
    { "a reference to NUL", "<a>&#0;</a>", .problem = "reference" },
    { "a reference too large", "<a>&#xfffffff;</a>", .problem = "reference" },
    { "crossed tags", "<a><b></a></b>", .problem = "does not match" },
    { "two roots", "<a/><a/>", .problem = "more than one" },
    { "too deep", EIGHT_DEEP EIGHT_DEEP EIGHT_DEEP EIGHT_DEEP "<a>", .problem = "too deeply" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO(arena) a = arena_new();
    AUTO_BUF written = BUF_INIT(KIB);
    struct element root;
    struct error err;

    assert_int_equal(xml_parse(a, slice_of(row->text), &root, &err), row->problem ? -EBADMSG : 0);
    if (row->problem) {
        assert_mentions(err.text, row->problem);
        return;
    }
    assert_string_equal(xml_child(&root, "b")->text, row->b);
    for (size_t cut = 0; cut < strlen(row->text); cut++)
        assert_int_equal(xml_parse(a, slice_from(row->text, cut), &root, &err), -EBADMSG);

    buf_add_text(&written, "<a>");
    xml_write(&written, "b", row->b);
    buf_add_text(&written, "</a>");
    assert_int_equal(xml_parse(a, buf_slice(&written), &root, &err), 0);
    assert_string_equal(xml_child(&root, "b")->text, row->b);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
