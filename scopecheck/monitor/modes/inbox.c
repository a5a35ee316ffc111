#include "monitor/modes/inbox.h"

#include "base/signal_set.h"

#include <glib.h>
#include <stdatomic.h>
#include <unistd.h>

static sigset_t original_mask;
static sighandler_t original_child_handler;

/* Two signals cannot be blocked, since we may need a handler for a fault of our own. */
static struct fault {
    int number;
    struct sigaction earlier;
    struct signalfd_siginfo sent;
    atomic_bool was_sent;
} faults[] = {{.number = SIGBUS}, {.number = SIGSEGV}};

static void note_if_sent(int number, siginfo_t *info, void *context)
{
    struct fault *fault = &faults[number == SIGSEGV];
    if (info->si_code <= 0) {
        fault->sent = (struct signalfd_siginfo){.ssi_signo = (uint32_t)number,
                                                .ssi_code = info->si_code,
                                                .ssi_pid = (uint32_t)info->si_pid,
                                                .ssi_ptr = (uintptr_t)info->si_value.sival_ptr};
        fault->was_sent = true;
        kill(getpid(), SIGCHLD); /* makes the signalfd readable */
    } else {
        pass_to_earlier(&fault->earlier, info, context);
    }
}

int inbox_open(void)
{
    /* Other faults of our own, and abort, still end us: they take no notice of the mask. */
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        struct sigaction action = {.sa_sigaction = note_if_sent,
                                   .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
        sigaction(faults[i].number, &action, &faults[i].earlier);
        sigdelset(&signals, faults[i].number);
    }
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    original_child_handler = signal(SIGCHLD, SIG_DFL); /* if ignored, the status would be lost */
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool inbox_next(int inbox, struct signalfd_siginfo *received)
{
    if (read(inbox, received, sizeof *received) == sizeof *received)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        if (atomic_exchange(&faults[i].was_sent, false)) {
            *received = faults[i].sent;
            return true;
        }
    return false;
}

void inbox_restore_signals(void)
{
    signal(SIGCHLD, original_child_handler);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        sigaction(faults[i].number, &faults[i].earlier, NULL);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
}
