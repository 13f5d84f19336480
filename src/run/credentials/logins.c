#include "run/credentials/logins.h"

#include <poll.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "run/credentials/kept_logins.h"
#include "run/say.h"

enum { RETRY_MS = 10, LOOK_MS = 50, PATIENCE_S = TOKENS_TURN_S + 10 };

static void release(struct run_login *l)
{
    fd_close(&l->lock);
    fd_close(&l->room);
    l->was_answered = false;
    l->state = LOCK_IDLE;
}

static int answer(const struct logins *all, enum msg_type type, const struct buf *body, struct error *err)
{
    struct pollfd room = { all->gateway->fd, POLLOUT };

    if (buf_check(body, err) < 0)
        return err->code;
    if (poll(&room, 1, 0) != 1)
        return error_set(err, -EAGAIN, "it does not read its answers");
    return channel_send(all->gateway, (struct msg){ type, 0, buf_slice(body), -1 }, err);
}

static int answer_failure(const struct logins *all, struct run_login *l, struct error *err)
{
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);

    release(l);
    buf_add_counted(&body, 1, slice_of(l->secret->name));
    buf_add_text(&body, err->text);
    return answer(all, MSG_LOGIN_FAILED, &body, err);
}

static int open_lock(const struct logins *all, struct run_login *l, struct error *err)
{
    AUTO(arena) a = arena_new();
    const char *dir = a ? path_join(a, all->setting->places.state, "logins") : NULL;
    const char *path = dir ? path_join(a, dir, places_key(a, l->path)) : NULL;

    if (!path)
        return error_nomem(err);
    if (file_make_directories(dir, err) < 0)
        return err->code;
    l->lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    return l->lock < 0 ? error_sys(err, "cannot open its lock") : 0;
}

/* A refresh spends the old token, so it is not begun unless the new one will fit on the disk. */
static int reserve_room(struct arena *a, struct run_login *l, size_t present, struct error *err)
{
    const char *dir = path_parent(a, l->path);

    if (!dir)
        return error_nomem(err);
    if (file_reserve(dir, present + MSG_BODY_MAX, &l->room, err) == 0 ||
        (err->code != -ENOSPC && err->code != -EDQUOT))
        return 0;
    return error_wrap(err, "new tokens could not be saved");
}

static int encode_current(const struct logins *all, struct run_login *l, struct buf *out, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct fields fields = { 0 };
    struct tokens t;

    if (!a)
        return error_nomem(err);
    if ((!l->anew && login_file_read_if_any(a, l->path, &fields, err) < 0) ||
        login_file_tokens(l->secret, &fields, &t, err) < 0)
        return error_wrap(err, "%s", l->secret->file);
    l->was_empty = t.value[TOKEN_ACCESS].len == 0 && t.value[TOKEN_REFRESH].len == 0;
    if (l->was_empty && l->secret->kept && all->setting->agent_key) {
        l->refused = true;
        return error_set(err, -EPERM,
                         "you have %s already. To log in as well, start with: paddock --login AGENT",
                         all->setting->agent_key);
    }
    if (reserve_room(a, l, fields.text.len, err) < 0)
        return err->code;
    tokens_encode(&t, out);
    return buf_check(out, err);
}

static int try_lock(const struct logins *all, struct run_login *l, struct error *err)
{
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);
    int r;

    if (flock(l->lock, LOCK_EX | LOCK_NB) == 0)
        r = encode_current(all, l, &body, err);
    else if (errno != EWOULDBLOCK)
        r = error_sys(err, "cannot lock it");
    else if (clock_ms() >= l->deadline)
        r = error_set(err, -EBUSY, "another run has been refreshing it for %d seconds. Try again",
                      PATIENCE_S);
    else
        return 0;
    if (r < 0)
        return answer_failure(all, l, err);
    l->state = LOCK_HELD;
    return answer(all, MSG_LOGIN_HELD, &body, err);
}

static int want_lock(const struct logins *all, struct run_login *l, struct error *err)
{
    if (open_lock(all, l, err) < 0)
        return answer_failure(all, l, err);
    l->state = LOCK_WANTED;
    l->deadline = clock_ms() + (int64_t)PATIENCE_S * 1000;
    return try_lock(all, l, err);
}

/* If the file cannot be written, this run goes on with the new tokens, and the user must hear of it. */
static int save(const struct logins *all, struct run_login *l, const struct tokens *t, struct error *err)
{
    char text[2 * sizeof err->text];
    bool saved = login_file_save(l->secret, l->path, t, l->anew, &l->room, err) == 0;

    l->was_answered = true;
    l->anew &= !saved;
    if (saved && l->was_empty && l->secret->kept) {
        l->made = true;
        l->awaited_until = clock_ms() + (int64_t)PATIENCE_S * 1000;
    }
    if (saved)
        text_format(text, sizeof text, "saved %s %s to %s",
                    l->was_empty ? "a new login" : "the new tokens of", l->secret->name, l->path);
    else
        text_format(text, sizeof text,
                    "cannot save the new tokens of %s, so you may have to log in again: %s: %s",
                    l->secret->name, l->path, err->text);
    if (!saved || l->was_empty)
        say("%s", text);
    return record_event(all->record, "login", text, err);
}

static void mention_if_cut_off(const struct run_login *l)
{
    if (l->state == LOCK_HELD && !l->was_answered && !l->was_empty)
        say("a refresh of the login %s was cut off, so you may have to log in again", l->secret->name);
}

int logins_hear(struct logins *all, struct msg m, struct error *err)
{
    struct tokens t = { m.body };

    if (m.type == MSG_LOGIN_SAVE && tokens_decode(m.body, &t, err) < 0)
        return err->code;
    for (size_t i = 0; i < all->all.len; i++) {
        struct run_login *l = &all->all.items[i];
        if (!slice_is(t.login, l->secret->name) ||
            l->state != (m.type == MSG_LOGIN_LOCK ? LOCK_IDLE : LOCK_HELD))
            continue;
        if (m.type != MSG_LOGIN_RELEASE)
            return m.type == MSG_LOGIN_LOCK ? want_lock(all, l, err) : save(all, l, &t, err);
        if (m.number)
            mention_if_cut_off(l);
        release(l);
        return 0;
    }
    return error_set(err, -EBADMSG, "it spoke of a login out of turn");
}

/* Under a lock of its own, which is busy if any run is refreshing, this one included. */
static bool complete(const struct logins *all, const struct run_login *l)
{
    struct run_login locked = *l;
    struct error later;

    if (open_lock(all, &locked, &later) < 0)
        return false;
    AUTO_FD lock = locked.lock;
    return flock(lock, LOCK_EX | LOCK_NB) == 0 && kept_login_complete(l, &later) == 0;
}

void logins_conclude(struct logins *all)
{
    for (size_t i = 0; i < all->all.len; i++) {
        const struct run_login *l = &all->all.items[i];
        if (l->refused)
            say("a login was refused, since you have %s. To log in as well, start with: paddock --login "
                "AGENT",
                all->setting->agent_key);
        if (!l->made)
            continue;
        (void)complete(all, l);
        say("the login made in this run now serves every workspace. If it is not yours: paddock secret rm %s",
            l->secret->name);
    }
}

int logins_retry(struct logins *all, struct error *err)
{
    for (size_t i = 0; i < all->all.len; i++) {
        struct run_login *l = &all->all.items[i];
        if (l->awaited_until && (complete(all, l) || clock_ms() >= l->awaited_until))
            l->awaited_until = 0;
    }
    for (size_t i = 0; i < all->all.len; i++)
        if (all->all.items[i].state == LOCK_WANTED && try_lock(all, &all->all.items[i], err) < 0)
            return err->code;
    return 0;
}

int logins_timeout(const struct logins *all)
{
    for (size_t i = 0; i < all->all.len; i++)
        if (all->all.items[i].state == LOCK_WANTED)
            return RETRY_MS;
    for (size_t i = 0; i < all->all.len; i++)
        if (all->all.items[i].awaited_until)
            return LOOK_MS;
    return -1;
}

bool logins_are_locked(const struct logins *all)
{
    for (size_t i = 0; i < all->all.len; i++)
        if (all->all.items[i].state == LOCK_HELD)
            return true;
    return false;
}

void logins_release(struct logins *all)
{
    for (size_t i = 0; i < all->all.len; i++) {
        struct run_login *l = &all->all.items[i];
        mention_if_cut_off(l);
        release(l);
    }
}
