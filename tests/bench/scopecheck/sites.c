#include "sites.h"

/* clang-format off */
#define TEN(each, n) \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) \
    each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) \
    TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) \
    TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define THOUSAND(each) \
    HUNDRED(each, 10) HUNDRED(each, 11) HUNDRED(each, 12) HUNDRED(each, 13) HUNDRED(each, 14) \
    HUNDRED(each, 15) HUNDRED(each, 16) HUNDRED(each, 17) HUNDRED(each, 18) HUNDRED(each, 19)
/* clang-format on */

/* The store keeps the frame on the stack, and the functions from being merged. */
static volatile int latest;
#define DEFINE(n)                                              \
    static void site_##n(void (*next)(void *), void *argument) \
    {                                                          \
        next(argument);                                        \
        latest = n;                                            \
    }
#define NAME(n) site_##n,

THOUSAND(DEFINE)

/* The actor with large debug information links this file many times over. */
__attribute__((weak)) void (*const sites[SITES])(void (*)(void *), void *) = {THOUSAND(NAME)};
