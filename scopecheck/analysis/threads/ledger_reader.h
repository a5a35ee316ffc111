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

struct ledger_reader {
    const struct module *shim; /* NULL if it is not loaded */
    const char *problem;       /* why the ledger could not be read, or NULL */
    struct ledger header;
    bool current;    /* the ledger has seen every fork that led to this process */
    GArray *records; /* struct record */
    GArray *arenas;  /* struct range */
};

void ledger_reader_init(struct ledger_reader *reader, const struct snapshot *snapshot);
void ledger_reader_clear(struct ledger_reader *reader);

/* The newest record of a thread with this id, or NULL. */
const struct record *ledger_reader_by_tid(const struct ledger_reader *reader, pid_t tid);

/* Whether `tid` may be the id that this process's first thread had before a fork. */
bool ledger_reader_may_be_forker(const struct ledger_reader *reader,
                                 const struct snapshot *snapshot, pid_t tid);

/* The number of a thread that this one descends from, and whose record is still there; or 0. */
uint64_t ledger_reader_forebear(const struct record *record, struct memory *memory);

struct trace ledger_reader_creation_trace(const struct record *record, struct memory *memory,
                                          struct unwinder *unwinder);

/* The registers of that trace's frame `depth`. */
bool ledger_reader_creation_registers(const struct record *record, struct memory *memory,
                                      struct unwinder *unwinder, size_t depth,
                                      struct registers *result);

/* Reads what lay at `address` in the creator's stack when the thread was created. */
bool ledger_reader_peek_creation(const struct record *record, struct memory *memory,
                                 uint64_t address, void *buffer, size_t size);
