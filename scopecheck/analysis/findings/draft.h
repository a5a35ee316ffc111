/* A report in the making. Naming frames is slow, so it waits until the process runs again. */
#pragma once

#include "analysis/findings/evidence.h"
#include "analysis/findings/question.h"

struct draft;

/* Judges the threads, which needs the snapshot. What `evidence` points to must outlast the draft.
 */
struct draft *draft_new(struct evidence evidence, const struct question *question);

/* Describes them, and frees the draft. */
struct process_report *draft_finish(struct draft *draft);
