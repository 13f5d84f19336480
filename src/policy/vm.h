/* vm: the policy's section on the virtual-machine tier. No I/O. */
#pragma once

#include "policy/places.h"
#include "policy/policy.h"

MUST_USE int vm_check_kernel(struct arena *a, struct entry *e, struct error *err);

static inline bool policy_uses_vm(const struct policy *p)
{
    return p->keys[KEY_VM].len > 0 && policy_choice(p, KEY_VM)->number;
}

/* The key's value, or `otherwise` if no layer has it. */
unsigned vm_number(const struct policy *p, enum key key, unsigned otherwise);

/* The kernel that the policy names, or "". Where `paddock vm setup` keeps its image. NULL without memory. */
const char *vm_kernel(const struct policy *p, const struct places *places);
const char *vm_image(const struct policy *p, const struct places *places);

/* Where `vm.docker` keeps its images: beside the private home, and shared as that is. */
static inline const char *vm_disk(struct arena *a, const char *private_home)
{
    return arena_printf(a, "%s:docker.1", private_home);
}

/* Fails, naming it, if the policy asks for something that cannot work in this tier. */
MUST_USE int vm_check_policy(const struct policy *p, struct error *err);
