/* paddock-vm: the command of a sandbox that has a virtual machine, and that machine's PID 1.
 *
 * Trust: on the host it is confined as any command is, and holds nothing that the workload may not have. It
 * is linked statically, so that it runs from an initramfs, and no variable of the workload's loads a library.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "sandbox/vm/vm.h"

static int end_as(int status)
{
    sigset_t all;

    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    (void)signal(WTERMSIG(status), SIG_DFL);
    sigemptyset(&all);
    sigaddset(&all, WTERMSIG(status));
    (void)sigprocmask(SIG_UNBLOCK, &all, NULL);
    (void)raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    AUTO_BUF text = BUF_INIT(MIB);
    bool is_main = argc > 0 && text_is(argv[0], VM_PROGRAM);
    struct error err;
    int r, status = 0;

    if (getpid() == 1)
        r = guest_serve(&err);
    else if (argc < 2 || (!is_main && !text_is(argv[0], VM_JOINER)))
        r = error_set(&err, -EINVAL, "paddock-vm is started by paddock alone");
    else
        r = is_main && vm_launch(&err) < 0 ? err.code : vm_run(argv + 1, is_main, &status, &err);
    if (r == 0)
        return end_as(status);
    escape_display(&text, slice_of(err.text));
    (void)fprintf(stderr, "paddock: %s\n", buf_text(&text));
    return 125;
}
