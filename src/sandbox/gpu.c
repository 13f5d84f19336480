/* `devices.gpu`: the nodes that computing on a GPU needs, and what its libraries read to find them.
 *
 * Nodes that drive a display (/dev/dri/card*, nvidia-modeset) stay out, since they can read the screen. The
 * libraries themselves are under /usr and /opt, as is WSL's /usr/lib/wsl, and /proc/driver comes with /proc.
 */
#include "sandbox/draft.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

static const char rule[] = "devices.gpu";

static const struct {
    const char *pattern;
    bool is_gpu; /* and not just a driver's door */
} nodes[] = {
    { "/dev/nvidia[0-9]*", true }, { "/dev/nvidiactl", false }, { "/dev/nvidia-uvm*", false },
    { "/dev/dri/renderD*", true }, { "/dev/kfd", false },       { "/dev/dxg", true },
};

/* The first four hold only links, and those that lead to other devices dangle. */
static const char *const descriptions[] = {
    "/sys/dev/char",
    "/sys/class/drm",
    "/sys/class/kfd",
    "/sys/bus/pci/devices",
    "/sys/bus/pci/drivers/nvidia/????:*",
    "/sys/devices/virtual/kfd",
    "/sys/module/nvidia*",
    "/sys/module/amdgpu",
    "/run/opengl-driver",
};

static const char *const variables[] = { "CUDA_VISIBLE_DEVICES",     "CUDA_DEVICE_ORDER",
                                         "HIP_VISIBLE_DEVICES",      "ROCR_VISIBLE_DEVICES",
                                         "HSA_OVERRIDE_GFX_VERSION", "ROCM_PATH" };

static int find(struct arena *a, const char *pattern, struct strings *ret, struct error *err)
{
    glob_t found = { 0 };
    int r = glob(pattern, 0, NULL, &found) == GLOB_NOSPACE ? error_nomem(err) : 0;

    *ret = (struct strings){ 0 };
    for (size_t i = 0; r == 0 && i < found.gl_pathc; i++)
        r = strings_add(a, ret, arena_copy(a, slice_of(found.gl_pathv[i])), err);
    globfree(&found);
    return r;
}

/* Counts the nodes that the user may use. *ret_closed is one that they may not. */
static int add_nodes(struct draft *d, const char *pattern, size_t *count, const char **ret_closed,
                     struct error *err)
{
    struct strings found;
    struct stat st;

    if (find(d->arena, pattern, &found, err) < 0)
        return err->code;
    for (size_t i = 0; i < found.len; i++) {
        const char *path = found.items[i];
        if (lstat(path, &st) < 0 || !S_ISCHR(st.st_mode))
            continue;
        if (access(path, R_OK | W_OK) < 0) {
            *ret_closed = path;
            continue;
        }
        if (strings_add(d->arena, &d->plan.devices, path, err) < 0 ||
            draft_offer_fixed(
                d, arena_printf(d->arena, "/sys/dev/char/%u:%u/device", major(st.st_rdev), minor(st.st_rdev)),
                rule, err) < 0)
            return err->code;
        ++*count;
    }
    return 0;
}

static int add_descriptions(struct draft *d, const char *pattern, struct error *err)
{
    struct strings found;

    if (find(d->arena, pattern, &found, err) < 0)
        return err->code;
    for (size_t i = 0; i < found.len; i++)
        if (draft_offer_fixed(d, found.items[i], rule, err) < 0)
            return err->code;
    return 0;
}

static int no_gpu(const struct entry *asked, const char *closed, struct error *err)
{
    int r =
        closed
            ? error_set(err, -EACCES, "a GPU is asked for, but you may not open %s. Join its group", closed)
            : error_set(err, -ENODEV,
                        "a GPU is asked for, but there is no /dev/nvidia0, /dev/dri/renderD128 or /dev/dxg. "
                        "Load its driver (for NVIDIA, run nvidia-smi once), or do without");

    return r < 0 ? policy_blame(asked, err) : r;
}

int draft_gpu(struct draft *d, struct error *err)
{
    const struct entry *asked = policy_choice(d->request->policy, KEY_GPU);
    const char *closed = NULL;
    size_t gpus = 0, others = 0;

    if (!asked->number)
        return 0;
    for (size_t i = 0; i < COUNT(nodes); i++)
        if (add_nodes(d, nodes[i].pattern, nodes[i].is_gpu ? &gpus : &others, &closed, err) < 0)
            return err->code;
    if (gpus == 0)
        return no_gpu(asked, closed, err);
    for (size_t i = 0; i < COUNT(descriptions); i++)
        if (add_descriptions(d, descriptions[i], err) < 0)
            return err->code;
    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && !draft_getenv(d, variables[i]) && draft_setenv(d, variables[i], value, err) < 0)
            return err->code;
    }
    return 0;
}
