/* From the policy to the command's first instruction. The helpers start first, and work while we plan. */
#include "run/state.h"

#include "base/file.h"
#include "base/heap.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "run/aides/mcp.h"
#include "run/carry/carry.h"
#include "run/foreground.h"
#include "run/guards/aftermath.h"
#include "run/home.h"
#include "run/packages/seeds.h"
#include "run/say.h"
#include "run/vm_image.h"
#include "sandbox/explain.h"
#include "workspace/written.h"

enum { START_HEAP_BYTES = 200 * KIB };

/* Only what exists can be hidden, and under a wide grant the workload could otherwise create the user's
 * policy. */
static int claim_directory(struct run *r, const char *dir, struct error *err)
{
    struct resolved place;

    if (path_resolve(r->setting->arena, dir, &place, err) < 0)
        return err->code;

    const struct mount *m = plan_mount_at(&r->plan, place.path);
    if (!place.missing || !m || m->kind != MOUNT_HOST || !m->writable)
        return 0;
    return file_make_directories(place.path, err);
}

/* If init has failed already, the send breaks, and its reason is waiting to be read. */
static int send_plan(struct run *r, enum msg_type type, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(PLAN_BYTES_MAX);

    r->plan.terminals = r->terminal.descriptors;
    r->plan.traced = r->options->trace_files;
    r->plan.commands_apart = r->setting->policy.keys[KEY_CHECKS].len > 0;
    plan_encode(&r->plan, &bytes);
    if (buf_check(&bytes, err) < 0)
        return err->code;
    int sent = channel_send_file(&r->init.channel, type, buf_slice(&bytes), err);
    return sent == -EPIPE ? 0 : sent;
}

static int plan_run(struct run *r, struct error *err)
{
    const char *home = setting_private_home(r->setting);
    struct draft *draft;

    if (!home)
        return error_nomem(err);
    if (record_new_id(r->id, err) < 0 || file_make_directories(home, err) < 0 ||
        vm_disk_claim(r->setting, &r->disk_lock, err) < 0 ||
        setting_plan(r->setting, &r->programs, &r->setting->argv, r->id, &draft, &r->plan, err) < 0 ||
        home_prepare(r->setting->arena, home, r->setting->places.real_home, &r->plan, &r->home_lock, err) <
            0 ||
        run_review_prepare(r, err) < 0 ||
        seeds_plant(r->setting->arena, home, r->setting->places.real_home, &r->plan, &r->setting->notes,
                    err) < 0 ||
        run_copies_open(r, err) < 0 || send_plan(r, MSG_LAYOUT, err) < 0 || run_certificates_ask(r, err) < 0)
        return err->code;
    if (claim_directory(r, r->setting->places.config, err) < 0 ||
        claim_directory(r, SYSTEM_CONFIG, err) < 0 || plan_finish(draft, &r->plan, err) < 0 ||
        run_bind_secrets(r, err) < 0 || carry_write(&(struct host){ r->setting, &r->plan }, err) < 0)
        return err->code;
    if (run_hard_links_part(r, err) < 0)
        return err->code;
    if (home_add_stand_ins(r->setting->arena, r->setting->places.real_home, &r->plan, r->home_lock, err) < 0)
        return err->code;
    return run_copies_make(r, err) < 0 ? err->code : send_plan(r, MSG_PLAN, err);
}

int run_open_record(struct run *r, struct error *err)
{
    const struct setting *s = r->setting;
    struct record_start start = { r->id,
                                  r->options->name,
                                  s->workspace.root,
                                  r->options->owner ? "libpaddock" : r->options->argv.items[0],
                                  r->options->served ? r->options->served->parent : NULL,
                                  r->options->served ? (struct strings){ 0 } : r->options->profiles,
                                  policy_choice(&s->policy, KEY_LOG_SIZE)->number * KIB,
                                  policy_choice(&s->policy, KEY_SYSLOG)->number };

    if (r->record.dir)
        return 0;
    return control_open(&r->control, r->id, err) < 0
               ? err->code
               : record_open(s->arena, &s->places, &start, &r->record, err);
}

static int keep_records(struct run *r, struct error *err)
{
    const struct setting *s = r->setting;

    for (size_t i = 0; i < r->plan.mounts.len; i++) {
        const struct mount *m = &r->plan.mounts.items[i];
        if (m->kind == MOUNT_HOST && m->writable && written_record(s->arena, &s->places, m->path, err) < 0)
            return err->code;
    }
    if (run_masks_remember(r, err) < 0)
        return err->code;
    if (run_open_record(r, err) < 0 || run_review_record(r, err) < 0)
        return err->code;
    int opened = sentry_open(&r->sentry, s->arena,
                             &(struct sentry_orders){ &s->places, &r->plan.outset, &r->record, r->id,
                                                      s->workspace.cwd, r->init.pid, r->copies.all.len > 0 },
                             err);
    r->sentry.cover = run_copies_offer;
    r->sentry.context = r;
    return opened;
}

static int take(struct run *r, struct msg m, struct error *err)
{
    switch (m.type) {
    case MSG_SOCKET:
        return run_gateway_take(r, m, err);
    case MSG_TERMINAL:
        return terminal_attach(&r->terminal, m.fd, err);
    case MSG_STOREROOM:
        r->storeroom = m.fd;
        return 0;
    case MSG_TRUST_STORE:
        return run_certificates_install(r, m.fd, err);
    case MSG_MOUNT_TABLE:
        r->watch.mount_table = m.fd;
        return 0;
    case MSG_USHER_LINE:
        r->usher.fd = m.fd;
        return 0;
    case MSG_TRACE_LINE:
        return trace_open(r->setting, &r->plan, &r->record, m.fd, &r->trace, err);
    case MSG_WHY_SOCKET:
        desk_open(&r->desk, m.fd);
        return 0;
    default:
        return error_set(err, -EBADMSG, "paddock-init sent message %u out of turn", m.type);
    }
}

static int await_init(struct run *r, struct error *err)
{
    struct msg m;

    while (channel_receive(&r->init.channel, &m, err) == 0) {
        if (m.type == MSG_READY)
            return 0;
        if (take(r, m, err) < 0)
            return err->code;
    }
    if (run_review_diagnose(r, err))
        return err->code;
    return error_wrap(err, "cannot set up the sandbox") < 0 ? spawn_diagnose(err) : 0;
}

/* Even under --quiet. */
static void mention_permissive(const struct run *r)
{
    if (!r->options->permissive)
        return;
    say("permissive: the command can read the ordinary files of your other projects and directories%s. Use "
        "this "
        "only for a command that you trust",
        r->plan.gateway ? ", and send what it reads to any public host" : "");
    say("still closed: dotfiles and what looks like a credential, hidden paths, sockets, writes outside the "
        "workspace, private addresses and the deny list");
}

static void mention_refused_repository(const struct run *r)
{
    const char *dir = r->setting->workspace.refused;
    const struct mount *m = dir ? plan_mount_at(&r->plan, dir) : NULL;

    if (dir && !r->options->quiet && !(m && m->asked_for))
        say("git will not work here: .git leads to %s, which does not point back. If it belongs here, grant "
            "it with --write",
            dir);
}

static void mention_voided_grants(const struct run *r)
{
    for (size_t i = 0; i < r->plan.mounts.len && !r->options->quiet; i++) {
        const struct mount *m = &r->plan.mounts.items[i];
        struct decision d;
        if (!m->asked_for || !m->writable)
            continue;
        plan_decide(&r->plan, &(struct file_question){ m->path, .write = true }, &d);
        if (!d.allow)
            say("%s is granted, but %s (%s)", m->path, d.reason, d.rule);
    }
}

static int start(struct run *r, struct error *err)
{
    const struct strings *argv = &r->options->argv;
    sigset_t mask;

    if (sigprocmask(SIG_BLOCK, NULL, &mask) < 0)
        return error_sys(err, "cannot set up signals");
    if (setting_programs(r->setting->arena, &r->programs, err) < 0)
        return err->code;
    if (spawn_init(r->programs.items[PROGRAM_INIT], &mask, &r->init, err) < 0)
        return spawn_diagnose(err);
    heap_expect(START_HEAP_BYTES); /* after the fork, which would have to copy it */

    if (aftermath_settle(r->setting->arena, &r->setting->places, err) < 0 ||
        setting_load(r->setting, r->options, err) < 0 || run_limits_prepare(r, err) < 0)
        return err->code;

    /* Without a network, the gateway may still be needed as the SSH agent. */
    bool gateway = r->setting->net.preset != NET_NONE || r->setting->policy.keys[KEY_SSH_KEYS].len > 0;
    if ((gateway && run_gateway_start(r, err) < 0) || plan_run(r, err) < 0 || shortage_check(0, err) < 0 ||
        run_agent_start(r, err) < 0 || keep_records(r, err) < 0 ||
        (gateway && logbook_reserve(r->record.book, err) < 0) || run_certificates_compose(r, err) < 0 ||
        run_proxy_announce(r, err) < 0 || await_init(r, err) < 0 || run_snapshot(r, err) < 0 ||
        run_rules_start(r, err) < 0 || run_stamps_start(r, err) < 0 ||
        (gateway && run_gateway_await(r, err) < 0))
        return err->code;
    if (foreground_pass_descriptors(&r->init.channel, argv, err) < 0 || run_limits_start(r, err) < 0)
        return err->code;

    mention_permissive(r);
    mention_refused_repository(r);
    run_masks_mention(r);
    run_dependencies_before(r);
    run_review_mention(r);
    for (size_t i = 0; !r->options->quiet && i < r->setting->notes.len; i++)
        say("%s", r->setting->notes.items[i]);
    mention_voided_grants(r);
    if (r->plan.distrust && !r->options->quiet)
        say("%s", r->plan.distrust);
    if (run_mcp_broker_start(r, err) < 0)
        return err->code;
    run_desktop_start(r);
    if (shortage_check(0, err) < 0 || foreground_catch_signals(&r->signals, err) < 0 ||
        channel_say(&r->init.channel, MSG_START, r->options->owner && !r->plan.in_machine, err) < 0)
        return err->code;
    foreground_let_go_of_pipes();
    for (size_t i = 0; i < r->plan.searched.len; i++)
        listings_save(r->plan.searched.items[i].listings);
    return 0;
}

int run_start(struct run *r, struct error *err)
{
    if (start(r, err) == 0)
        return 0;

    /* After a shortage, any other complaint may be about a file that only seemed to be missing. */
    return shortage_check(0, err) < 0 ? error_wrap(err, "cannot start the run") : err->code;
}
