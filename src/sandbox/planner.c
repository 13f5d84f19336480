#include "sandbox/planner.h"

#include "sandbox/draft.h"
#include "workspace/windows.h"

static int add_port(struct arena *a, struct ports *ports, uint16_t port, struct error *err)
{
    uint16_t *slot = LIST_PUSH(a, ports);

    if (!slot)
        return error_nomem(err);
    *slot = port;
    return 0;
}

static int draft_network(struct draft *d, struct error *err)
{
    const struct net_policy *net = d->request->net;

    d->plan.gateway = net->preset != NET_NONE;
    for (size_t i = 0; i < net->allow.len; i++) {
        const struct net_rule *rule = &net->allow.items[i];
        if (rule->first_port != 0 && add_port(d->arena, &d->plan.named_ports, rule->first_port, err) < 0)
            return err->code;
    }
    for (size_t i = 0; i < net->host_ports.len; i++)
        if (add_port(d->arena, &d->plan.host_ports, net->host_ports.items[i].port, err) < 0)
            return err->code;
    return 0;
}

int plan_begin(struct arena *a, const struct request *request, struct draft **ret_draft, struct plan *ret,
               struct error *err)
{
    struct request *kept = arena_alloc(a, sizeof *kept);
    struct draft *d = arena_alloc(a, sizeof *d);

    if (!kept || !d)
        return error_nomem(err);
    *kept = *request;
    *d = (struct draft){
        .arena = a, .request = kept, .plan.argv = request->argv, .plan.managed = request->policy->managed
    };
    if (windows_find_drives(a, &d->windows_drives, err) < 0)
        return err->code;
    if (draft_grants(d, err) < 0 || draft_system(d, err) < 0 || draft_environment(d, err) < 0 ||
        draft_pointer_variables(d, err) < 0 || draft_toolchains(d, err) < 0 ||
        draft_agent_files(d, err) < 0 || draft_ssh(d, err) < 0 || draft_desktop(d, err) < 0 ||
        draft_git_settings(d, err) < 0 || draft_git_signing(d, err) < 0 || draft_gpu(d, err) < 0 ||
        draft_machine(d, err) < 0 || draft_network(d, err) < 0)
        return err->code;
    if (request->net->permissive && draft_lending(d, err) < 0)
        return err->code;
    draft_settle_mounts(d);
    d->plan.certificates.authority = draft_inspects(d);
    *ret_draft = d;
    *ret = d->plan;
    return 0;
}

int plan_finish(struct draft *d, struct plan *ret, struct error *err)
{
    if (draft_machine_spec(d, err) < 0 || draft_masks(d, err) < 0 || draft_proxy_settings(d, err) < 0 ||
        draft_pointer_files(d, err) < 0 || draft_covers(d, err) < 0 || draft_git_ignore(d, err) < 0 ||
        draft_certificates(d, err) < 0)
        return err->code;
    *ret = d->plan;
    return 0;
}
