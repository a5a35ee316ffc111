#include "analysis/proof/causes.h"

static bool is_stuck(const struct subject *subject)
{
    return subject && subject->candidate && !subject->can_run;
}

static enum reason find_place(const struct process *process, const GArray *areas,
                              struct subject *subject)
{
    if (!memory_mapping_at(process->snapshot->memory, subject->wait.address))
        return REASON_FREED;
    struct block block = areas ? block_at(areas, subject->wait.address) : (struct block){0};
    if (!block.area)
        return REASON_UNREACHABLE;

    subject->place.thread = block.area->thread;
    switch (block.area->kind) {
    case AREA_DEAD_STACK:
        return REASON_DEAD_FRAME;
    case AREA_STACK:
        subject->place.kind = PLACE_STACK;
        break;
    case AREA_TLS:
        subject->place.kind = PLACE_TLS;
        break;
    case AREA_HEAP:
    case AREA_BIG_CHUNK:
        subject->place.kind = PLACE_HEAP;
        subject->place.size = block_contents(block).end - block_contents(block).start;
        break;
    default:
        break;
    }
    return block_has(block, MARK_FREE) ? REASON_FREED : REASON_UNREACHABLE;
}

static enum reason find_lost_owner(struct process *process, struct subject *subject,
                                   GHashTable *known)
{
    void *key = GINT_TO_POINTER(subject->wait.lost_owner);
    const struct record *record;
    if (!g_hash_table_lookup_extended(known, key, NULL, (void **)&record)) {
        record = records_by_tid(&process->records, subject->wait.lost_owner);
        g_hash_table_insert(known, key, (void *)record);
    }
    subject->lost_owner = record;
    if (!record) /* a parent's first thread has no record */
        return process->records.ledger.generation ? REASON_FORK : REASON_DEAD_OWNER;
    subject->lost_owner_created =
        record_creation_trace(record, process->snapshot->memory, process->unwinder);
    return record->inherited && record->thread.state != LEDGER_FINISHED ? REASON_FORK
                                                                        : REASON_DEAD_OWNER;
}

/* A task that waits for a lock says more than one that only waits to be cancelled. */
static void blame_one_task(struct wait *wait)
{
    FOR_EACH (const struct task, task, wait->tasks)
        if (is_stuck(task->thread) && (!wait->owner || (wait->owner->wait.kind == WAIT_PARKED &&
                                                        task->thread->wait.kind != WAIT_PARKED)))
            wait->owner = task->thread;
}

/* Each thread waits for at most one other, so a walk ends at a root cause or closes a cycle. */
static void trace_chain(struct subject *start, GPtrArray *chain)
{
    struct subject *subject = start;
    g_ptr_array_set_size(chain, 0);
    for (; subject->reason == REASON_NONE; subject = subject->wait.owner) {
        subject->reason = REASON_BEHIND;
        g_ptr_array_add(chain, subject);
    }
    guint behind = chain->len;
    g_ptr_array_find(chain, subject, &behind);
    for (guint i = behind; i < chain->len; i++)
        ((struct subject *)chain->pdata[i])->reason = REASON_CYCLE;
    while (behind--) {
        subject = chain->pdata[behind];
        subject->depth = subject->wait.owner->depth + 1;
    }
}

void causes_find(struct process *process, const GArray *areas)
{
    g_autoptr(GHashTable) lost_owners = g_hash_table_new(NULL, NULL);
    FOR_EACH (struct subject, subject, process->subjects) {
        if (!is_stuck(subject))
            continue;
        if (subject->wait.tasks)
            blame_one_task(&subject->wait);
        enum reason by_place = find_place(process, areas, subject);
        if (subject->wait.lost_owner)
            subject->reason = find_lost_owner(process, subject, lost_owners);
        else if (!is_stuck(subject->wait.owner))
            subject->reason = by_place;
    }

    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    FOR_EACH (struct subject, subject, process->subjects)
        if (is_stuck(subject))
            trace_chain(subject, chain);
}
