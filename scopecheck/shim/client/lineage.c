#include "shim/client/lineage.h"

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

bool is_preloaded_descendant(void)
{
    return descendant || scopecheck_ledger.generation || proc_ancestor_has_shim();
}

bool lineage_must_tell(bool in_child)
{
    if (client_has_launcher() ||
        !(in_child || descendant || scopecheck_ledger.generation || !memory_is_ours()))
        return false;
    KEEP_ERRNO;
    return sandboxed || !proc_count_threads();
}
