#pragma once

#include <signal.h>

/* `numbers` ends with 0. */
static inline sigset_t signal_set(const int *numbers)
{
    sigset_t set;
    sigemptyset(&set);
    for (; *numbers; numbers++)
        sigaddset(&set, *numbers);
    return set;
}

/* For a signal that the caller blocks: lets it stop or end the process. */
static inline void raise_by_default(int number)
{
    sigset_t only = signal_set((const int[]){number, 0});
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

/* For a handler that has no use for a signal: treats it as the action that it replaced would. */
static inline void pass_to_earlier(const struct sigaction *earlier, siginfo_t *info, void *context)
{
    if (earlier->sa_flags & SA_SIGINFO) {
        earlier->sa_sigaction(info->si_signo, info, context);
        return;
    }
    sigaction(info->si_signo, earlier, NULL);
    raise(info->si_signo);
}
