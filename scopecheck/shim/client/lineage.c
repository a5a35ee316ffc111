#include "shim/client/lineage.h"

#include "shim/client/client.h"
#include "shim/client/environment.h"
#include "shim/ledger/ledger.h"
#include "shim/sys/proc.h"

static atomic_bool descendant, sandboxed;
static long first_user;

static void look_while_possible(void)
{
    /* A vfork child's answer is not its parent's. */
    if (memory_is_ours() && is_preloaded_descendant())
        descendant = true;
}

void lineage_init(char *const *environment)
{
    descendant = sandboxed = environment_value(environment, CHANNEL_DESCENDANT_VARIABLE "=");
    first_user = kernel(SYS_geteuid);
    /* Root can become another user by calls that we do not wrap. */
    if (first_user == 0)
        look_while_possible();
}

void lineage_note_sandbox(void)
{
    if (client_has_launcher() || sandboxed)
        return;
    KEEP_ERRNO;
    look_while_possible();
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
    return sandboxed || kernel(SYS_geteuid) != first_user || !proc_count_threads();
}
