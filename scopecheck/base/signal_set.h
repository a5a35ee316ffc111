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
