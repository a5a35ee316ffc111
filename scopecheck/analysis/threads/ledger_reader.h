/* Reads the shim's ledger out of a snapshot. */
#pragma once

#include "abi/ledger.h"
#include "target/snapshot.h"
#include "target/symbols/unwind.h"

struct record {
    struct ledger_thread thread;
    uint64_t address;
    bool inherited; /* from a parent process, through fork */
};

struct records {
    const struct module *shim; /* NULL if it is not loaded */
    const char *problem;       /* why the ledger could not be read, or NULL */
    struct ledger ledger;
    bool current;    /* the ledger has seen every fork that led to this process */
    GArray *threads; /* struct record */
    GArray *arenas;  /* struct range */
};

void records_read(struct records *records, const struct snapshot *snapshot);
void records_clear(struct records *records);

/* The newest record of a thread with this id, or NULL. */
const struct record *records_by_tid(const struct records *records, pid_t tid);

/* Whether `tid` may be the id that this process's first thread had before a fork. */
bool records_may_be_forker(const struct records *records, const struct snapshot *snapshot,
                           pid_t tid);

struct trace record_creation_trace(const struct record *record, struct memory *memory,
                                   struct unwinder *unwinder);
