/* desktop: the policy's `desktop` section, and the URLs that a workload asks to have opened. No I/O.
 *
 * Trust:     a URL is the workload's.
 * Invariant: a parsed page has one reading. What browsers would repair, or read differently, is refused, and
 *            the browser is given page_format's spelling, so what was matched is what is opened. */
#pragma once

#include "policy/host.h"
#include "policy/policy.h"

/* From the narrowest to the widest. */
enum clipboard_access { CLIPBOARD_NONE, CLIPBOARD_PASTE, CLIPBOARD_READ };

enum { PAGE_BYTES_MAX = 8 * 1024 };

/* An http or https URL. The slices borrow from its text, and are still encoded. */
struct page {
    bool secure, loopback;
    char host[HOST_NAME_BYTES]; /* normalised; IPv6 has its brackets */
    uint16_t port;
    struct slice path, query, fragment; /* the last two start with their ? and #, or are empty */
};

/* -EINVAL, with the reason in the text, which never quotes the query. */
MUST_USE int page_parse(struct slice text, struct page *ret, struct error *err);

/* Printable ASCII, with no space or quote. Unless `whole`, it stops before the query. */
void page_format(const struct page *p, bool whole, struct buf *out);

/* The loopback port to which the page leads the browser: its own, or its redirect_uri's. 0 if none. */
uint16_t page_callback_port(const struct page *p);

/* The check of desktop.open. */
MUST_USE int desktop_check_open(struct arena *a, struct entry *e, struct error *err);

/* The entry of desktop.open that lists the page, or NULL. */
const struct entry *desktop_lists(const struct policy *p, const struct page *page);

/* Whether a redirect_uri names a page that is not on loopback, on this page's host, or listed. Anyone can
 * register a client with some providers, whose login page then sends the browser, and the workload's `state`,
 * there. */
bool desktop_leads_elsewhere(const struct policy *p, const struct page *page);

/* What the workload gains, if the entry opens a part of the desktop. Otherwise NULL. */
const char *desktop_risk(enum key key, const struct entry *e);
