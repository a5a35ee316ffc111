/* Gives each thread its verdict, and finds the scope that it has outlived. */
#pragma once

#include "analysis/findings/evidence.h"
#include "analysis/findings/function_scopes.h"
#include "analysis/findings/question.h"

/* Needs the snapshot. Returns whether the thread belongs in the report. `program` names the scope
 * of the whole process. */
bool judge_thread(const struct evidence *evidence, const struct question *question,
                  const char *program, const struct thread_entry *thread, struct finding *finding);

/* Then looks for a closer scope among the functions of --scope. That takes the names of frames, so
 * it is left until the process has been released. */
void judge_by_functions(const struct evidence *evidence, struct function_scopes *scopes,
                        const struct thread_entry *thread, struct finding *finding);
