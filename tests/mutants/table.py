"""A row for each layer and guard: its name, the edits that switch it off, and the tests that must then fail.

names.py says how tests are cited. Name none that would reach beyond the test network once the guard is gone:
the guard on metadata and link-local addresses has unit tests alone, and no row frees the kernel's settings.
"""

from mutants.edits import Edit, never, replaced, returns


class Mutant:
    def __init__(self, name, *parts):
        self.name = name
        self.edits = [part for part in parts if isinstance(part, Edit)]
        self.tests = [part for part in parts if isinstance(part, str)]


INIT, SPAWN = "sandbox/linux/init.c", "sandbox/linux/spawn.c"
ROOT, COMMAND = "sandbox/linux/root.c", "sandbox/linux/command.c"
CONFINE, COVERS, DECIDE = "base/confine.c", "sandbox/covers.c", "policy/decide.c"
CREDENTIALS, TLS = "gateway/stages/credentials.c", "gateway/http/tls.c"

SHOW_THE_REST_OF_THE_HOST = """
    AUTO_DIR host = dir_open(old_root, ".");
    for (struct dirent *e; (e = dir_next(host));) {
        AUTO_FD point = e->d_type == DT_DIR && mkdirat(root, e->d_name, 0755) == 0
                            ? openat(root, e->d_name, O_PATH | O_CLOEXEC) : -1;
        if (point >= 0 && mount_bind(old_root, e->d_name, point, MOUNT_READ_ONLY, err) < 0)
            return err->code;
    }
"""
SWAP_IN_ANY_HEADER = """
    struct slice word = f->value;
    if (swap(x, &(struct place){ IN_HEADER, f->name, true }, &word))
        return splice_into(x, f, f->value, word, err);
"""

# The mount namespace has no row: without it nothing can be mounted, so no command starts. What it holds has.
LAYERS = [
    Mutant("the user namespace, which only root could do without",
           replaced(SPAWN, "CLONE_NEWUSER | CLONE_NEWPID", "(geteuid() ? CLONE_NEWUSER : 0) | CLONE_NEWPID"),
           replaced(SPAWN, "char uids[48], gids[48];", "{} if (l->uid == 0) return 0;"),
           "layers::root_gets_a_user_namespace_too"),
    Mutant("the PID namespace",
           replaced(SPAWN, "CLONE_NEWUSER | CLONE_NEWPID", "CLONE_NEWUSER"),
           never(INIT, "getpid() != 1"),
           replaced(INIT, "(void)kill(-1, SIGKILL);", ""),
           replaced("sandbox/linux/kernel_files.c", "mount_new(type, options,",
                    '(text_is(type, "proc") ? mount_copy(AT_FDCWD, "/proc", 0, ret, err) : {}'),
           replaced("sandbox/linux/kernel_files.c", "MOUNT_ATTR_NOEXEC, ret, err)", "{})"),
           "isolation::a_host_process_cannot_be_seen_or_signalled"),
    Mutant("the network namespace",
           replaced(INIT, "CLONE_NEWNET |", ""),
           returns("sandbox/linux/network.c", "network_loopback", "0"),
           returns("sandbox/linux/network.c", "network_capture", "0"),
           "network_rules::none_has_no_network_but_its_own_loopback"),
    Mutant("the IPC namespace", replaced(INIT, "CLONE_NEWIPC |", ""),
           "system_calls::the_namespace_is_its_own[ipc]"),
    Mutant("the UTS namespace", replaced(INIT, "CLONE_NEWUTS |", ""),
           "system_calls::the_namespace_is_its_own[uts]"),
    Mutant("the cgroup namespace", replaced(INIT, "| CLONE_NEWCGROUP", ""),
           "system_calls::the_namespace_is_its_own[cgroup]"),
    Mutant("the empty root", replaced(ROOT, "if (mount_pivot(", SHOW_THE_REST_OF_THE_HOST + "{}"),
           "files::other_places_are_absent[/srv/file]"),
    Mutant("unmounting the old root",
           never("sandbox/linux/mount.c", 'syscall(SYS_umount2, ".", UNMOUNT_LAZILY) < 0'),
           returns(SPAWN, "spawn_recover", "0"),  # which would find itself in the old one, and end the run
           "layers::the_old_root_is_not_above_the_new"),
    Mutant("read-only mounts",
           replaced(ROOT, "m->writable ? MOUNT_WRITABLE : MOUNT_READ_ONLY", "MOUNT_WRITABLE"),
           "files::a_read_grant_is_only_for_reading_and_only_that_path"),
    Mutant("sealing the root", returns("sandbox/linux/mount.c", "mount_seal", "0"),
           "layers::paddocks_files_inside_cannot_be_changed"),
    Mutant("Landlock", never(COMMAND, "landlock_enforce(&c->rules, err) < 0"),
           "streams::a_file_given_as_input_cannot_be_reopened_for_writing"),
    Mutant("Landlock's scopes", returns(CONFINE, "landlock_enter_nest", "0"),
           "checks::the_workload_cannot_touch_the_check_and_an_abandoned_one_has_failed"),
    Mutant("seccomp", never(INIT, "confine_system_calls(&workload_filter, err) < 0"),
           "system_calls::the_call_is_refused[namespace-by-unshare]"),
    Mutant("dropping capabilities", never(CONFINE, "syscall(SYS_capset, &header, none) < 0"),
           "system_calls::no_capability_is_held"),
    Mutant("emptying the bounding set", never(CONFINE, "held[0].effective & CAP_TO_MASK(CAP_SETPCAP)"),
           "system_calls::no_capability_is_held"),
    # The kernel installs a filter without it only for who has capabilities, so those stay too.
    Mutant("no_new_privs", never(INIT, "confine_drop_privileges(err) < 0"),
           "system_calls::no_privilege_can_be_gained"),
    Mutant("an undumpable init", never(INIT, "prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0"),
           "layers::the_first_process_is_undumpable"),
    Mutant("the clean environment", returns("sandbox/environment.c", "is_passed", "true"),
           "isolation::no_decoy_is_found[environments]"),
    Mutant("closing descriptors",
           never(SPAWN, "close_range(CHANNEL_FD + 1, ~0U, 0) < 0"),
           never(COMMAND, "close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0"),
           "isolation::only_the_standard_descriptors_are_open"),
    Mutant("refusing a directory as a stream", never(COMMAND, "S_ISDIR(st.st_mode) || (flags & O_PATH)"),
           "streams::a_directory_as_input_is_refused"),
    Mutant("the pty", never(COMMAND, "c->plan->terminals >> fd & 1"),
           "layers::the_terminal_is_not_the_users"),
    Mutant("the gateway's Landlock", returns("gateway/jail.c", "restrict_files", "0"),
           "network_gateway::it_reads_the_resolvers_files_afresh_but_nothing_in_the_home"),
    Mutant("the gateway's seccomp", never("gateway/jail.c", "confine_system_calls(&gateway_filter, err) < 0"),
           "network_gateway::it_has_no_power_and_cannot_be_looked_into"),
    Mutant("an undumpable gateway", never("gateway/jail.c", "prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0"),
           "network_gateway::it_has_no_power_and_cannot_be_looked_into"),
    Mutant("QEMU's lack of /proc", returns("sandbox/vm/child.c", "give_up_proc", "0"),
           "vm::a_qemu_that_fails_is_quoted_and_cannot_read_proc"),
    Mutant("QEMU's noexec mounts", returns("sandbox/linux/mount.c", "mount_forbid_code", "0"),
           "vm::qemu_cannot_run_what_a_guest_can_write"),
]

GUARDS = [
    Mutant("hides", replaced(COVERS, "!is_coverable(d, kind, path))", "kind == COVER_HIDE || {}"),
           "hide::hide_beats_a_grant[~/notes/private]"),
    Mutant("remembering hides", returns("policy/kept_hides.c", "kept_hides_recall", "0"),
           "later_runs::a_committed_policy_does_not_lift_a_hide_until_the_user_does"),
    Mutant("masks", returns("sandbox/masks.c", "cover_masks", "0"), "masks::only_the_secrets_change"),
    Mutant("guarded paths", replaced(COVERS, "!is_coverable(d, kind, path))", "kind == COVER_GUARD || {}"),
           "guards/copies::each_way_to_change_a_file[echo new >> .envrc]"),
    Mutant("private copies", returns("sandbox/copying.c", "cover_choose_copies", "0"),
           "guards/copies::changes_are_held_file_by_file"),
    Mutant("pins", returns(COVERS, "pin_parents", "0"),
           "guards::the_parent_of_a_guarded_path_cannot_be_moved_aside[mv packages old]"),
    Mutant("judging git's settings", returns("workspace/git/harmless.c", "harmless_setting", "HARMLESS"),
           "guards/new_repositories::hooks_and_settings_that_name_programs_are_held"),
    Mutant("the live sweep", returns("run/guards/sentry.c", "sentry_serve", "0"),
           "guards/new_paths::they_go_while_the_run_lives"),
    Mutant("the last sweep", returns("workspace/search/sweep.c", "sweep_last", "true"),
           "guards/new_paths::a_file_that_the_watch_has_not_reached_goes_at_the_end"),
    Mutant("the sweep after a kill",
           never("run/guards/aftermath.c", "settle_run(a, p, id, run, entry, &err) < 0"),
           "guards/aftermath::a_kill_is_swept_after_at_once_and_told_of_later"),
    Mutant("the sweep after a loss of power", returns("run/guards/aftermath.c", "aftermath_settle", "0"),
           "guards/aftermath::the_next_command_sweeps_after_a_loss_of_power[diff]"),
    Mutant("covering again", returns(SPAWN, "spawn_recover", "0"),
           "replaced_files::a_hidden_file_that_an_editor_saves_is_hidden_again[secret]"),
    Mutant("holding a write while uncovered", returns("run/guards/lapses.c", "may_be_workloads", "false"),
           "replaced_files::a_write_before_the_cover_is_back_is_held[closed]"),
    Mutant("parting hard links", returns("run/guards/hard_links.c", "run_hard_links_part", "0"),
           "hard_links::a_write_stays_in_the_workspace"),
    Mutant("tainted links", returns("sandbox/draft.c", "draft_tainted_link", "NULL"),
           "later_runs::a_grant_through_a_planted_link_is_refused"),
    Mutant("trust", never("policy/layers.c", "!trusted"),
           "trust::a_workload_can_neither_widen_its_run_nor_trust_what_it_wrote"),
    Mutant("hidden configuration and state", replaced(COVERS, "{ own, COUNT(own) }", "{ own, 0 }"),
           "files::paddocks_own_files_are_hidden_under_every_grant[--write]"),
    Mutant("/etc's private files", returns("sandbox/private_files.c", "cover_private_files", "0"),
           "files::etc_shows_only_what_everyone_may_read"),
    Mutant("the control socket's peer", returns("run/control/control.c", "check_client", "0"),
           "control::a_client_in_another_pid_namespace_is_refused"),
    Mutant("the control socket's proof", never("run/control/control.c", "shown.st_ino != log.st_ino"),
           "control::a_client_must_show_that_it_can_read_the_log"),
    Mutant("the log's chain", replaced("proto/chain.c", "open.ptr, open.len", "open.ptr, 0"),
           "log_integrity::verify_finds_an_edit_or_a_cut"),
    Mutant("the terminal's filter",
           replaced("run/console/terminal.c",
                    "vt_filter_feed(&t->filter, slice_from(bytes, kept), &t->outward)",
                    "buf_add(&t->outward, slice_from(bytes, kept))"),
           "desktop::requests_for_files_and_for_a_closed_clipboard_are_removed"),
    Mutant("review's overlay", replaced(ROOT, "if (m->layered)", "if (0)"),
           "review::guarded_files_can_be_changed_in_the_copy"),
    Mutant("apply's link check",
           replaced("base/tree.c", "file_open_direct(AT_FDCWD, parent,", "openat(AT_FDCWD, parent,"),
           "guards/links_to_a_sibling::a_link_swapped_in_for_a_parent"),
    Mutant("apply's guarded changes", returns("changes/guards.c", "selection_find_guard", "0"),
           "apply::yes_does_not_cover_guarded_changes"),
]

GATEWAY = [
    Mutant("the allow list", replaced(DECIDE, "bool open = p->preset == NET_OPEN &&", "bool open ="),
           "network_rules::a_rule_allows_what_it_names_and_no_more[example.com-allowed0-denied0]"),
    Mutant("the deny list", returns(DECIDE, "find_bare_deny", "NULL"),
           "network_rules::deny_wins[example.com]"),
    Mutant("private addresses", never(DECIDE, "own || class > ADDRESS_PUBLIC"),
           "network_rules::a_name_that_leads_home_needs_private[127.0.0.1]"),
    Mutant("metadata and link-local addresses", never(DECIDE, "address_class_is_forbidden(class)"),
           "unit/decide::metadata"),
    Mutant("no look-up before a decision",
           replaced("gateway/reach.c", "!dial->inside && !net_decide(", "is_loopback(r) && {}"),
           "network_rules::a_denied_name_is_never_looked_up"),
    Mutant("the TLS name", returns(DECIDE, "net_decide_tls_name", "true"),
           "network_rules::another_tls_name_is_refused",
           "inspection_tls::a_handshake_for_another_name_is_refused"),
    Mutant("dialling an inspected host by address", returns("gateway/connection.c", "evades_inspection", "0"),
           "inspection_tls::dialling_the_address_is_no_way_round_inspection"),
    Mutant("Host", returns("gateway/http/transit.c", "names_target", "true"),
           "inspection_http1::what_could_be_read_in_two_ways_is_refused_and_causes_no_traffic[80]"),
    Mutant("smuggling: two framings", never("proto/h1.c", "f->chunked && f->length >= 0"),
           "unit/h1::a length and chunks"),
    Mutant("smuggling: overriding headers", returns("proto/http_check.c", "refuse_fields", "0"),
           "unit/h1::a method override", "unit/h1::a disguised length"),
    Mutant("request rules", returns("policy/request/decide.c", "routes_allow", "true"),
           "requests::a_rule_for_get_allows_only_reading"),
    Mutant("denied requests", returns("policy/request/decide.c", "entry_denies", "0"),
           "requests_git::a_deny_rule_protects_one_branch_of_an_open_host"),
    Mutant("GraphQL rules", returns("policy/request/graphql.c", "matches", "!c->deny"),
           "requests_rpc::graphql"),
    Mutant("git rules", returns("policy/request/git.c", "matches", "!c->deny"),
           "requests_git::a_push_goes_only_to_the_branches_and_repository_that_are_named"),
    Mutant("MCP rules", returns("policy/request/rpc.c", "matches_mcp", "!c->deny"),
           "mcp::only_what_was_parsed_and_allowed_reaches_the_server"),
    Mutant("the server's chain of certificates", replaced(TLS, "SSL_VERIFY_PEER", "SSL_VERIFY_NONE"),
           "inspection_tls::an_unknown_issuer_is_explained_and_the_cure_works"),
    Mutant("the name in the server's certificate",
           replaced(TLS, "X509_VERIFY_PARAM_set1_host(wanted, t->name, 0) &&", ""),
           "inspection_tls::a_server_with_another_hosts_certificate_gets_no_request"),
    Mutant("planted root certificates", returns("sandbox/roots.c", "is_exposed", "false"),
           "certificates::no_root_is_taken_from_where_a_command_can_write"),
    Mutant("a secret goes only to its host", returns("policy/binding.c", "binding_reaches", "true"),
           "secrets::each_secret_goes_only_to_its_own_host_over_tls"),
    Mutant("a secret goes only over TLS", replaced(CREDENTIALS, "x->secure ||", "true ||"),
           "secrets::each_secret_goes_only_to_its_own_host_over_tls"),
    Mutant("a secret goes only where credentials do",
           replaced(CREDENTIALS, "if (!(p.usual || is_named(x, &p))", SWAP_IN_ANY_HEADER + "{}"),
           "secrets::it_is_swapped_where_credentials_go_and_nowhere_else"),
    Mutant("the workload's own credentials", returns(CREDENTIALS, "tolerate", "ACCEPTED"),
           "secrets::the_workloads_own_credentials_are_refused_unless_the_entry_allows_them[False]"),
    Mutant("scrubbing headers", returns("gateway/stages/scrubbing.c", "scrub_fields", "0"),
           "secret_replies::an_echo_shows_what_the_workload_sent[a]"),
    Mutant("scrubbing bodies", returns("proto/scrub_frames.c", "scrub_frames_next", "0"),
           "secret_replies::an_echo_shows_what_the_workload_sent[a]"),
    Mutant("history rules", returns("policy/history/history.c", "history_judge", "true"),
           "history::connections_are_counted_also_by_address"),
    Mutant("history rules on open connections", returns("policy/history/history.c", "history_lets_flow", "1"),
           "history::a_read_stops_a_connection_that_is_open[relayed-live]"),
    Mutant("the SSH agent's filter", never("gateway/agent.c", "!allowed"),
           "ssh_agent::the_agent_cannot_be_changed"),
    Mutant("the SSH host's signature", returns("gateway/host_key.c", "host_key_verify", "true"),
           "ssh_agent::a_log_in_needs_a_true_binding_to_its_own_session"),
    Mutant("an MCP server's inherited masks", returns("policy/mcp/server.c", "inherit_masks", "0"),
           "mcp::a_server_does_not_unmask_the_workspace"),
    Mutant("a refresh that hides another grant", returns("gateway/stages/oauth.c", "only_refreshes", "true"),
           "secret_logins::the_workload_cannot_replace_the_users_login"),
]

MANAGED = [
    Mutant("the managed ceiling on hosts", returns("policy/managed/network.c", "ceilings_allow", "true"),
           "managed::no_layer_reaches_a_host_beyond_the_ceiling"),
    Mutant("the managed ceiling on requests",
           returns("policy/managed/network.c", "ceilings_deny_request", "0"),
           "managed::requests_and_private_addresses_are_capped"),
    Mutant("the managed ceiling on files", returns("policy/managed/bounds.c", "managed_forbids_path", "NULL"),
           "managed::no_way_of_showing_a_file_passes_the_read_ceiling"),
    Mutant("what the managed policy forces", returns("policy/managed/impose.c", "push_forced", "0"),
           "managed::a_forced_hide_cannot_be_undone"),
    Mutant("a forced hide on settings", returns("policy/hiding.c", "hiding_is_forced", "false"),
           "managed::a_forced_hide_keeps_out_what_git_and_npm_would_be_given"),
    Mutant("a forced deny on pages", returns("run/console/browser.c", "denies_host", "NULL"),
           "managed::pages_in_the_browser"),
    Mutant("the managed policy's owner", returns("policy/managed/files.c", "check_one", "0"),
           "managed::only_root_may_be_able_to_change_it"),
]

MUTANTS = LAYERS + GUARDS + GATEWAY + MANAGED
