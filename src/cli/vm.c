/* paddock vm setup [OPTIONS] */
#include "cli/cli.h"

#include "base/escape.h"
#include "run/vm_image.h"

static const char usage[] = "vm setup [OPTIONS]";

int command_vm(struct cli *c, struct error *err)
{
    const char *version;

    if (!cli_take(c, "setup"))
        return error_set(err, -EINVAL, "Usage: paddock %s", usage);
    if (cli_need_outside("vm", err) < 0 || cli_options(c, err) < 0 || cli_end(c, usage, err) < 0 ||
        setting_load(&c->setting, &c->options, err) < 0 || vm_image_prepare(&c->setting, &version, err) < 0)
        return err->code;
    buf_add_text(&c->out, "Guests will run Linux ");
    escape_display(&c->out, slice_of(version));
    buf_add_text(&c->out, ". Try it: paddock run --vm -- uname -r\n");
    return 0;
}
