#pragma once

enum { SITES = 1000 };

/* Distinct functions, each of which just calls `next`. */
extern void (*const sites[SITES])(void (*next)(void *), void *argument);
