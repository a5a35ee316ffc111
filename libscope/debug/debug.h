/*
 * debug/ shows the library's state to others: to a checker in ledger.c, and to people in dump.c.
 * It alone may look inside every other folder.
 */
#pragma once

#include "scope_ledger.h"

/* Offers the ledger to scopecheck's shim. Returns its hooks, or NULL if it is not there. */
const struct ledger_hooks *scope__ledger_attach(void);
