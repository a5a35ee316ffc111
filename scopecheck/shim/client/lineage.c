#include "shim/client/lineage.h"

#include "abi/tree_mark.h"
#include "shim/client/client.h"
#include "shim/client/environment.h"
#include "shim/ledger/ledger.h"
#include "shim/sys/proc.h"

static atomic_bool descendant, sandboxed;

void lineage_init(char *const *environment)
{
    descendant = sandboxed = environment_value(environment, CHANNEL_DESCENDANT_VARIABLE "=");
}

void lineage_note_sandbox(void)
{
    if (client_has_launcher() || sandboxed)
        return;
    KEEP_ERRNO;
    /* A vfork child's answer is not its parent's. */
    if (memory_is_ours() && is_preloaded_descendant())
        descendant = true;
    sandboxed = true;
}

static pid_t nearest_ancestor(void)
{
    return proc_nearest_with_shim((pid_t)kernel(SYS_getppid));
}

bool is_preloaded_descendant(void)
{
    return descendant || scopecheck_ledger.generation || nearest_ancestor();
}

void lineage_tell_unchecked(void)
{
    pid_t first = 0;
    for (pid_t pid = nearest_ancestor(); pid; pid = proc_nearest_with_shim(proc_parent(pid)))
        first = pid;
    struct rlimit limit;
    if (!first || kernel(SYS_prlimit64, first, TREE_MARK_LIMIT, NULL, &limit) != 0 ||
        limit.rlim_cur == tree_mark(first))
        return;
    limit.rlim_cur = unchecked_mark(first);
    kernel(SYS_prlimit64, first, TREE_MARK_LIMIT, &limit, NULL);
}

bool lineage_must_tell(bool in_child)
{
    if (client_has_launcher() ||
        !(in_child || descendant || scopecheck_ledger.generation || !memory_is_ours()))
        return false;
    KEEP_ERRNO;
    return sandboxed || !proc_count_threads();
}
