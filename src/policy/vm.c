#include "policy/vm.h"

#include "base/path.h"

int vm_check_kernel(struct arena *a, struct entry *e, struct error *err)
{
    if (e->text[0] != '/' && !text_starts(e->text, "~/"))
        return error_set(err, -EINVAL, "kernel: write a full path, such as /boot/vmlinuz-6.1.0-9-amd64");
    return policy_keys[KEY_READ].check(a, e, err);
}

unsigned vm_number(const struct policy *p, enum key key, unsigned otherwise)
{
    return p->keys[key].len > 0 ? policy_choice(p, key)->number : otherwise;
}

const char *vm_kernel(const struct policy *p, const struct places *places)
{
    return p->keys[KEY_VM_KERNEL].len > 0
               ? path_expand(p->arena, policy_choice(p, KEY_VM_KERNEL)->text, "/", places->home)
               : "";
}

const char *vm_image(const struct policy *p, const struct places *places)
{
    const char *kernel = vm_kernel(p, places);

    return path_join(p->arena, path_join(p->arena, places->state, "vm.1"),
                     !kernel   ? NULL
                     : *kernel ? places_key(p->arena, kernel)
                               : "default");
}

static int refuse(const struct entry *e, const char *what, const char *why, struct error *err)
{
    return error_set(err, -EINVAL, "%s cannot work under --vm: %s. Do without one of the two", what, why) < 0
               ? policy_blame(e, err)
               : 0;
}

int vm_check_policy(const struct policy *p, struct error *err)
{
    static const char no_sockets[] = "its socket passes descriptors, which cannot enter a guest";
    static const struct {
        enum key key;
        const char *why;
    } impossible[] = {
        { KEY_GPU, "the guest has no GPU" },
        { KEY_PROCESSES, "it would count QEMU's threads" },
        { KEY_TMP, "the guest's is part of vm.memory" },
        { KEY_CHECKS, "its result would be the guest's word" },
        { KEY_MCP, "a server's streams cannot enter a guest" },
        { KEY_X11, no_sockets },
        { KEY_WAYLAND, no_sockets },
        { KEY_BUS, no_sockets },
        { KEY_SOUND, no_sockets },
    };
    char name[KEY_TEXT_MAX];

    for (size_t i = 0; i < COUNT(impossible); i++) {
        const struct key_info *k = &policy_keys[impossible[i].key];
        const struct entries *all = &p->keys[impossible[i].key];
        if (all->len > 0 && (!k->choices || all->items[all->len - 1].number))
            return refuse(&all->items[all->len - 1], key_text(k, name), impossible[i].why, err);
    }
    for (enum key key = KEY_ALLOW; key <= KEY_DENY; key++)
        for (size_t i = 0; i < p->keys[key].len; i++)
            if (node_child(p->keys[key].items[i].node, "programs"))
                return refuse(&p->keys[key].items[i], "`programs`", "every connection is QEMU's", err);
    for (enum key key = KEY_VM_MEMORY; key <= KEY_VM_CPUS; key++)
        if (vm_number(p, key, 0) == UINT32_MAX)
            return refuse(policy_choice(p, key), "`unlimited`", "a guest has a size", err);
    return 0;
}
