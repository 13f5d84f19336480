/* Points the package managers inside at the user's registries. Whatever the policy itself says wins. */
#include "sandbox/draft.h"

int draft_pointer_variables(struct draft *d, struct error *err)
{
    const struct pointers *all = &d->request->pointers;

    for (size_t i = 0; i < all->len; i++) {
        const struct pointer *p = &all->items[i];
        if (p->variable && !draft_getenv(d, p->variable) && draft_setenv(d, p->variable, p->text, err) < 0)
            return err->code;
    }
    return 0;
}

/* With `anywhere`, also where the host's file is not shown. */
static int show_files(struct draft *d, const struct pointers *all, bool anywhere, const char *rule,
                      struct error *err)
{
    for (size_t i = 0; i < all->len; i++) {
        const struct pointer *p = &all->items[i];
        struct resolved r;
        bool revealed;
        if (!p->file)
            continue;
        if (path_resolve(d->arena, p->file, &r, err) < 0 || draft_is_revealed(d, r.path, &revealed, err) < 0)
            return err->code;

        /* A cover needs a file to cover, and none is ever made in the real home. */
        bool is_shown = draft_shows(d, r.path);
        if (draft_has_stand_in(d, r.path) ||
            (is_shown ? revealed || r.missing || !S_ISREG(r.st.st_mode) : !anywhere))
            continue;
        if (draft_stand_in(d, p->file, (struct stand_in){ slice_of(p->text), rule, is_shown }, err) < 0)
            return err->code;
    }
    return 0;
}

int draft_pointer_files(struct draft *d, struct error *err)
{
    if (show_files(d, &d->request->pointers, true, "masked: it names your registries", err) < 0)
        return err->code;
    return show_files(d, &d->blanks, false, "masked: a toolchain keeps credentials there", err);
}
