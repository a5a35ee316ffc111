/* For fixtures that a test sends signals to. */
#pragma once

#include "support/stuck.h"

static inline void say_ready(void)
{
    require(printf("ready %d\n", getpid()) > 0 && !fflush(stdout));
}

static inline void ready(void)
{
    await_others_asleep();
    say_ready();
}
