#include "analysis/threads/thread_table.h"

#include <string.h>
#include <ucontext.h>

void note_limit(struct process *process, const char *cause)
{
    const char *note = texts_printf(process->texts, "proofs were limited: %s", cause);
    if (!g_ptr_array_find(process->notes, note, NULL))
        g_ptr_array_add(process->notes, (char *)note);
}

struct subject *subject_by_inner_tid(const struct process *process, pid_t tid)
{
    return g_hash_table_lookup(process->by_inner_tid, GINT_TO_POINTER(tid));
}

struct subject *subject_by_descriptor(const struct process *process, uint64_t address)
{
    return g_hash_table_lookup(process->by_descriptor, (void *)address);
}

bool is_runtime_code(const struct process *process, uint64_t pc)
{
    const struct module *libc = process->glibc.libc, *shim = process->records.shim;
    return (libc && range_contains(libc->range, pc)) || (shim && range_contains(shim->range, pc));
}

static void free_subject(void *pointer)
{
    struct subject *subject = pointer;
    g_free(subject->trace.calls);
    g_free(subject->created.calls);
    g_free(subject->lost_owner_created.calls);
    g_free(subject);
}

static struct subject *add_subject(struct process *process, uint64_t descriptor)
{
    struct subject *subject = g_new0(struct subject, 1);
    subject->thread.syscall = NO_SYSCALL;
    subject->descriptor = glibc_descriptor(&process->glibc, descriptor);
    g_ptr_array_add(process->subjects, subject);
    if (descriptor)
        g_hash_table_insert(process->by_descriptor, (void *)descriptor, subject);
    return subject;
}

static void add_live(struct process *process, pid_t caller)
{
    const struct snapshot *snapshot = process->snapshot;
    /* For the threads whose registers could not be read. */
    g_autoptr(GHashTable) descriptor_by_tid = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (const struct descriptor, descriptor, process->glibc.descriptors)
        if (descriptor->tid > 0 && !descriptor->cached)
            g_hash_table_insert(descriptor_by_tid, GINT_TO_POINTER(descriptor->tid),
                                (void *)descriptor->address);

    FOR_EACH_ELEMENT (const struct thread, thread, snapshot->threads) {
        uint64_t pointer = thread->thread_pointer;
        if (!pointer)
            pointer = (uintptr_t)g_hash_table_lookup(descriptor_by_tid,
                                                     GINT_TO_POINTER(thread->inner_tid));
        /* A thread from a raw clone shares its creator's thread pointer. */
        const struct subject *earlier = subject_by_descriptor(process, pointer);
        struct subject *subject = add_subject(process, earlier ? 0 : pointer);
        subject->thread = *thread;
        subject->first = thread->tid == snapshot->pid;
        subject->caller = thread->inner_tid == caller;
        /* Locks name their owner by this id, which a dump made outside its namespace lacks. */
        if (subject->descriptor && subject->descriptor->tid > 0)
            g_hash_table_insert(process->by_inner_tid, GINT_TO_POINTER(subject->descriptor->tid),
                                subject);
        if (!subject_by_inner_tid(process, thread->inner_tid))
            g_hash_table_insert(process->by_inner_tid, GINT_TO_POINTER(thread->inner_tid), subject);
    }
}

static void add_finished(struct process *process, uint64_t descriptor, const struct record *record)
{
    struct subject *subject = add_subject(process, descriptor);
    subject->finished = true;
    subject->record = record;
    subject->thread.tid = subject->thread.inner_tid = record ? record->thread.tid : 0;
}

/* The ledger misses a join or detach that bypassed the shim; glibc's lists do not. */
static bool awaits_join(const struct process *process, const struct ledger_thread *thread)
{
    const struct descriptor *descriptor = glibc_descriptor(&process->glibc, thread->handle);
    return thread->state != LEDGER_STARTING &&
           !(thread->flags & (LEDGER_DETACHED | LEDGER_JOINED)) &&
           !subject_by_descriptor(process, thread->handle) &&
           (!process->glibc.known || (descriptor && !descriptor->cached));
}

static void add_records(struct process *process)
{
    FOR_EACH_ELEMENT (const struct record, record, process->records.threads) {
        const struct ledger_thread *thread = &record->thread;
        if (record->inherited || thread->flags & LEDGER_JOINED)
            continue;
        struct subject *live = thread->tid ? subject_by_inner_tid(process, thread->tid)
                                           : subject_by_descriptor(process, thread->handle);
        /* Ids are reused, so the handle must agree too. */
        if (live && (!live->descriptor || live->descriptor->address == thread->handle)) {
            if (!live->record || live->record->thread.number < thread->number)
                live->record = record;
        } else if (awaits_join(process, thread)) {
            add_finished(process, thread->handle, record);
        }
    }

    FOR_EACH_ELEMENT (const struct descriptor, descriptor, process->glibc.descriptors)
        if (!descriptor->tid && !descriptor->cached && descriptor->routine &&
            !subject_by_descriptor(process, descriptor->address))
            add_finished(process, descriptor->address, NULL);
}

/* Such a frame is the C library's, but it holds every register of the code that was interrupted.
 * Its size spares most frames the second look. */
static bool returns_from_signal(const struct process *process, const struct subject *subject,
                                size_t depth)
{
    const struct call *frame = &subject->trace.calls[depth];
    struct registers caller;
    return depth + 1 < subject->trace.count && frame[1].sp - frame->sp >= sizeof(mcontext_t) &&
           unwind_registers(process->unwinder, &subject->thread.registers, depth + 1, &caller) &&
           caller.known == CPU_ALL_KNOWN;
}

static void unwind_subject(struct process *process, struct subject *subject)
{
    if (subject->record)
        subject->routine = subject->record->thread.routine;
    else if (subject->descriptor)
        subject->routine = subject->descriptor->routine;
    if (subject->finished)
        return;

    const struct trace *trace = &subject->trace;
    if (subject->thread.registers.known)
        subject->trace = unwind_thread(process->unwinder, &subject->thread.registers);
    /* A handler that ends in a tail call leaves no frame between the wait and the signal's. */
    while (subject->runtime_frames < trace->count &&
           is_runtime_code(process, trace->calls[subject->runtime_frames].pc) &&
           !returns_from_signal(process, subject, subject->runtime_frames))
        subject->runtime_frames++;

    /* A routine that ended in a tail call has left no frame. */
    size_t outermost = trace->count;
    while (outermost && is_runtime_code(process, trace->calls[outermost - 1].pc))
        outermost--;
    subject->routine_on_stack =
        outermost && subject->routine &&
        unwind_function_start(process->unwinder, trace->calls[outermost - 1].pc) ==
            subject->routine;
}

void process_read(struct process *process, const struct snapshot *snapshot, pid_t caller)
{
    *process = (struct process){
        .snapshot = snapshot,
        .unwinder = unwinder_new(snapshot->memory, snapshot->modules),
        .modules = modules_ref(snapshot->modules),
        .subjects = g_ptr_array_new_with_free_func(free_subject),
        .by_inner_tid = g_hash_table_new(NULL, NULL),
        .by_descriptor = g_hash_table_new(NULL, NULL),
        .texts = texts_ref(memory_texts(snapshot->memory)),
        .notes = g_ptr_array_new(),
    };
    glibc_read(&process->glibc, snapshot);
    records_read(&process->records, snapshot);
    add_live(process, caller);
    add_records(process);
    FOR_EACH (struct subject, subject, process->subjects)
        unwind_subject(process, subject);
    tasks_read(process);
}

void process_clear(struct process *process)
{
    g_clear_pointer(&process->unwinder, unwinder_free);
    modules_unref(process->modules);
    glibc_clear(&process->glibc);
    records_clear(&process->records);
    tasks_clear(&process->tasks);
    g_ptr_array_unref(process->subjects);
    g_hash_table_unref(process->by_inner_tid);
    g_hash_table_unref(process->by_descriptor);
    g_ptr_array_unref(process->notes);
    texts_unref(process->texts);
}
