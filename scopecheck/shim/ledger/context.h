/* Which region the calling thread is in: one that it began, a scope of libscope, or its creator's.
 */
#pragma once

#include "scope_ledger.h"
#include "shim/ledger/regions.h"

/* The region for a thread that the caller starts now, or NULL. */
struct region *context_region(void);

/* Whether the thread that the caller is starting is one of libscope's pool. */
bool context_is_pooling(void);

/* Begins a region of scopecheck.h. NULL without memory. */
struct region *context_begin(const char *name, const char *file, int line);

/* Whether the caller began `region`, in its present task, and has not ended it. */
bool context_has_open(const struct region *region);

/* Takes back the innermost region that the caller began. */
struct region *context_pop(void);

/* Two of libscope's struct ledger_hooks. */
void context_open_scope(struct ledger_scope *scope, const void *opener,
                        const struct ledger_scope *outer);
void context_set_pooling(bool value);

/* Forgets libscope if `module`, which dlclose is about to unmap, holds it. */
void context_unloading(const void *module);

/* In a fork child. */
void context_reset(void);
