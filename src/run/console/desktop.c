/* The desktop, from the supervisor's side: says what is open, and routes the requests from inside. */
#include "run/state.h"

#include "policy/desktop.h"
#include "run/say.h"

static void refer(void *owner, struct msg m, int client)
{
    if (m.type == MSG_OPEN)
        run_browser_open(owner, m.body, client);
    else if (m.type == MSG_PASTE)
        run_paste(owner, m.number, client);
    else if (m.type == MSG_CHECK)
        run_check(owner, m.body, client);
    else if (m.type == MSG_MCP)
        run_mcp_for_workload(owner, m, client);
    else if (m.type == MSG_QUESTION)
        run_slow_question(owner, m, client);
}

void run_desktop_start(struct run *r)
{
    r->desk.refer = refer;
    r->desk.owner = r;
    r->published =
        (struct published){ &r->gateway.channel, &r->setting->net, r->plan.in_machine ? r->init.pid : 0 };
    for (enum key key = KEY_CLIPBOARD; key <= KEY_SOUND && !r->options->quiet; key++) {
        const char *risk = desktop_risk(key, policy_choice(&r->setting->policy, key));
        if (risk && (key == KEY_CLIPBOARD || plan_opens(&r->plan, key)))
            say("desktop.%s is open: %s", policy_keys[key].name, risk);
        else if (risk)
            say("desktop.%s stays closed: this session has no socket file for it", policy_keys[key].name);
    }
}
