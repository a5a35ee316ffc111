/* The checks that a program asks for: the functions of scopecheck.h, and the end of a scope. */
#pragma once

#include "shim/ledger/regions.h"

/* For a scope of libscope that has returned. What it finds goes into the process's report. */
void api_check_scope(struct region *region);
