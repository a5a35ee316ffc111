/* The shim's start in a process, after exec or fork. */
#pragma once

/* Makes the ledger this process's own, if the constructor has not run yet or the shim missed a
 * fork. Not for a vfork child. */
void process_adopt(void);
