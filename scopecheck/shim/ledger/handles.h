/* Finds a record by its thread's handle. Lock-free; see records.h. */
#pragma once

#include "shim/ledger/records.h"

/* Without memory, the record cannot be found. */
void handles_add(struct record *record);
void handles_remove(const struct record *record);

/* The newest, or NULL: a handle is reused before the joiner of its last thread gets back to us. */
struct record *handles_find(pthread_t handle);

/* A record may be retired while it is being visited. */
void handles_visit(void (*visit)(struct record *record, void *data), void *data);

/* In a fork child. */
void handles_reset(void);
