/* Tells singletons: threads that are started once for the whole process, by whichever test comes
 * first. */
#pragma once

#include "analysis/findings/evidence.h"
#include "analysis/findings/findings.h"

/* Whether the thread was started under pthread's, Rust's or GLib's once with a static flag, the
 * guard of a static variable or a library's constructor; or by another that was. Needs the
 * snapshot. */
bool once_started(const struct thread_table *threads, const struct record *record);

/* How many calls, from the innermost, reach the one that ran such an initialiser; or 0. */
size_t once_depth(const struct thread_table *threads, const struct record *record,
                  const struct trace *created);

/* The part of a singleton's creation trace that is the same whoever first needs it. In calls, from
 * the innermost. */
struct origin {
    size_t sure;  /* those within an initialiser */
    size_t depth; /* those that may hold the function that owns the thread; 0 for no singleton */
};

/* Needs the snapshot. */
struct origin once_origin(const struct evidence *evidence, const struct thread_entry *thread,
                          enum verdict verdict, const struct trace *created);

/* A new reference; or NULL for no singleton. */
const struct stack *once_origin_frames(const struct evidence *evidence,
                                       const struct thread_entry *thread,
                                       const struct trace *created, struct origin origin);
