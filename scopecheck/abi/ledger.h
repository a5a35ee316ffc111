/* abi/ holds what crosses from one process to another, so both sides are built with it.
 *
 * The ledger is what the shim records in the program's memory, for the analyser to read from
 * outside. What libscope tells them both is in scope_ledger.h.
 *
 * Core dumps keep it, so a change of layout needs a new version and a reader for the old one. The
 * reader may find the program stopped at any instruction: a record counts from the moment that its
 * state is stored, and an arena from the moment that it is linked. */
#pragma once

#include "cpu.h"

#include <stdbool.h>
#include <stdint.h>

#define LEDGER_SYMBOL "scopecheck_ledger"

enum {
    LEDGER_VERSION = 1,
    LEDGER_FIRST_MACHINE = EM_X86_64,
    LEDGER_FORKERS = 16,
    LEDGER_ARENA_SIZE = 256 * 1024,
    LEDGER_MAX_SLOT = 64 * 1024, /* except for one that has an arena to itself */
    LEDGER_TIDS = 1 << 22,       /* the kernel's limit */
};

enum ledger_state {
    LEDGER_FREE,
    LEDGER_STARTING, /* has not picked up its argument yet */
    LEDGER_RUNNING,
    LEDGER_FINISHED, /* its routine has ended; destructors may still be running */
};

enum ledger_flag {
    LEDGER_DETACHED = 1 << 0,
    LEDGER_JOINED = 1 << 1,
    LEDGER_STACK_CUT = 1 << 2,
    LEDGER_EXITING = 1 << 3, /* called exit while another thread was already in it */
    LEDGER_DELIBERATE = 1 << 4,
    LEDGER_POOLED = 1 << 5,       /* one of libscope's own */
    LEDGER_PYTHON_STACK = 1 << 6, /* see python.h */
    LEDGER_CUT_SHORT = 1 << 7, /* by an interpreter's shutdown; its record stays, for the report */
    LEDGER_FOREBEAR = 1 << 8,  /* see LEDGER_THREAD_FOREBEAR */
};

struct ledger_thread {
    uint32_t state, flags;
    uint32_t generation; /* older than the ledger's if the thread belonged to a parent process */
    int32_t tid;         /* 0 until it runs */
    uint64_t number, creator;
    uint64_t handle, routine, argument;
    uint64_t stack_bytes;
    uint64_t region; /* the struct ledger_region that it was started in, or 0 */

    /* The creator's registers, and its stack from their stack pointer upwards. */
    struct cpu_saved registers;
    uint32_t copy_offset; /* from the start of this record */
    uint32_t copy_size;
};

/* With LEDGER_FOREBEAR, a uint64_t lies this far from the record's start. It is the number of the
 * nearest thread that this one descends from, and whose record lasts as long as this one. */
enum { LEDGER_THREAD_FOREBEAR = sizeof(struct ledger_thread) };

enum ledger_region_kind {
    LEDGER_REGION_BEGUN, /* through scopecheck.h */
    LEDGER_REGION_SCOPE, /* of libscope: `file` is "FILE:LINE", and `line` is 0 */
};

/* Lasts as long as a record or another region refers to it. */
struct ledger_region {
    uint64_t parent; /* or 0 */
    uint16_t kind, ended;
    int32_t line;
    char name[128], file[160];
};

/* No part of a core's format: in a live process, a uint64_t lies this far from a region's start. It
 * goes up with each new thread in or below the region. */
enum { LEDGER_REGION_STARTED = sizeof(struct ledger_region) };

/* Whether the regions around it need not answer for its threads any more. The end of a scope tells
 * the program nothing, so the test around it must still fail. */
static inline bool ledger_region_has_answered(const struct ledger_region *region)
{
    return region->ended && region->kind == LEDGER_REGION_BEGUN;
}

/* A mapping of LEDGER_ARENA_SIZE bytes. Equal slots follow this header, each with one record. */
struct ledger_arena {
    _Alignas(64) uint64_t next;
    uint32_t slot_size, slots_used;
};

struct ledger {
    uint32_t version;
    int32_t pid; /* not the process's own after a fork that the shim did not see */
    uint64_t arenas;
    uint64_t own_signals; /* caught by the shim, not by the program */

    /* 0, or LEDGER_TIDS bits, lowest first, for the deliberate threads that have no record. */
    uint64_t deliberate_tids;
    uint64_t libscope; /* its struct ledger_libscope, or 0 */

    /* Forks since the last exec. A lock that the forking thread held keeps that thread's id, which
     * is in `forkers`: 0 if unknown. */
    uint32_t generation;
    int32_t forkers[LEDGER_FORKERS];

    /* The CPU whose registers the records hold, by its number in ELF. The first shims left this
     * as padding, so 0 stands for LEDGER_FIRST_MACHINE. */
    uint32_t machine;
};
