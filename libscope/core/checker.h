/* The calls that a scope makes to scopecheck's shim. scope_ledger.h is the contract. */
#pragma once

#include "core/core.h"

/* NULL unless scopecheck's shim is in the process. Never changes once a scope has been opened. */
extern const struct ledger_hooks *scope__checker;

/* `opener` may be NULL. */
static inline void checker_opening(struct scope *s, const struct task *opener)
{
    s->ledger.region = NULL;
    if (unlikely(scope__checker))
        scope__checker->scope_opening(&s->ledger, opener,
                                      opener && opener->node ? &opener->scope->ledger : NULL);
}

/* Has any raw thread that was started in the scope, and is still there, reported. */
static inline void checker_closed(struct scope *s)
{
    if (unlikely(s->ledger.region))
        scope__checker->scope_closed(&s->ledger);
}

static inline void checker_set_pooling(bool pooling)
{
    if (scope__checker)
        scope__checker->set_pooling(pooling);
}
