#include "analysis/runtimes/python/locks.h"

#include "analysis/runtimes/python/holders.h"
#include "analysis/runtimes/python/objects.h"
#include "target/futex.h"

#include <pthread.h>

/* These are private to Modules/_threadmodule.c and Python/parking_lot.c, so no header has them. */
enum {
    /* A Lock, an RLock or a SimpleQueue begins with a pointer to the semaphore that it blocks on,
     * or in later versions has the byte on which its waiters park. */
    LOCK_SEMAPHORE = OBJECT_HEAD,
    RLOCK_OWNER = OBJECT_HEAD + 8, /* a pthread_t, or 0 */

    /* A parked thread sleeps on a semaphore in its own stack, just after that byte's address. */
    PARKED_ON_BEFORE_SEMAPHORE = 8,

    /* From 3.13, a join parks on an event in the thread's handle, after two copies of its id. */
    IDENT_BEFORE_EVENT = 25,
    PTHREAD_BEFORE_EVENT = 17,
};

struct python_locks {
    const struct python_process *process;
    GArray *gils;          /* their addresses */
    GHashTable *sentinels; /* the struct thread_entry whose end releases each Lock, before 3.13 */
};

static void add_gil(struct python_locks *locks, uint64_t state)
{
    const struct cpython *python = &locks->process->cpython;
    uint64_t interpreter = cpython_word(python, state + python->at.thread_interpreter);
    uint64_t gil = python->at.minor < 12
                       ? python->runtime + python->at.runtime_gil
                       : cpython_word(python, interpreter + python->at.interpreter_gil);
    FOR_EACH_ELEMENT (const uint64_t, known, locks->gils)
        if (*known == gil)
            return;
    g_array_append_val(locks->gils, gil);
}

static void add_state(void *state, void *thread, void *data)
{
    struct python_locks *locks = data;
    const struct cpython *python = &locks->process->cpython;
    add_gil(locks, (uintptr_t)state);
    if (!thread || python->at.minor >= 13)
        return;
    uint64_t reference = cpython_word(python, (uintptr_t)state + python->at.thread_sentinel);
    g_hash_table_insert(locks->sentinels, (void *)cpython_word(python, reference + WEAKREF_OBJECT),
                        (void *)((struct python_thread *)thread)->entry);
}

struct python_locks *python_locks_new(const struct python_process *process)
{
    struct python_locks *locks = g_new(struct python_locks, 1);
    *locks = (struct python_locks){process, g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                   g_hash_table_new(NULL, NULL)};
    g_hash_table_foreach(process->by_state, add_state, locks);
    return locks;
}

void python_locks_free(struct python_locks *locks)
{
    g_array_unref(locks->gils);
    g_hash_table_unref(locks->sentinels);
    g_free(locks);
}

/* A taker marks the GIL as locked before it records its state, and holds the mutex after the GIL's
 * condition for both. */
static bool may_be_changing_hands(const struct cpython *python, uint64_t gil)
{
    return cpython_int(python, gil + python->at.gil_condition + sizeof(pthread_cond_t)) != 0;
}

static bool can_take_gil(const struct python_process *process, const struct module *module)
{
    static const char *const takers[] = {"PyEval_RestoreThread", "PyEval_AcquireThread",
                                         "PyThreadState_Swap"};
    if (!module || module == process->module)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(takers); i++)
        if (module_imports(module, takers[i]))
            return true;
    return false;
}

/* A thread with no state of its own can take the GIL under one that another has saved. Until it
 * runs Python code, that state still shows the frames of the lender. */
static bool may_have_borrower(const struct python_process *process)
{
    FOR_EACH_PYTHON_THREAD(thread, process)
    {
        const struct trace *trace = &thread->entry->trace;
        if (thread->state || thread->entry->finished)
            continue;
        if (!trace->complete)
            return true;
        for (size_t i = thread->entry->system_frames; i < trace->count; i++)
            if (can_take_gil(process, modules_at(process->table->modules, trace->calls[i].pc)))
                return true;
    }
    return false;
}

/* The GIL records a state. Only frames on a thread's stack make sure that it is the one using that.
 * A waiter wakes every few milliseconds, to ask the holder to let go. */
static struct lock gil_held_by(const struct python_process *process, uint64_t gil,
                               const struct python_thread *holder)
{
    bool sure = holder->frames && !may_be_changing_hands(&process->cpython, gil) &&
                python_stack_holds(holder->entry, python_frame(holder, 0)->stack_address) &&
                !may_have_borrower(process);
    return (struct lock){LOCK_OTHER,
                         gil,
                         .owner = sure ? holder->entry : NULL,
                         .likely_owner = sure ? NULL : holder->entry,
                         .noun = "the GIL",
                         .retries = true};
}

bool python_locks_read_gil(const struct python_locks *locks, struct python_thread *thread)
{
    const struct cpython *python = &locks->process->cpython;
    uint64_t word = futex_address(&thread->entry->kernel);
    FOR_EACH_ELEMENT (const uint64_t, gil, locks->gils) {
        if (word - (*gil + python->at.gil_condition) >= sizeof(pthread_cond_t))
            continue;
        uint64_t state = cpython_word(python, *gil + python->at.gil_holder);
        const struct python_thread *holder =
            cpython_int(python, *gil + python->at.gil_locked) == 1
                ? g_hash_table_lookup(locks->process->by_state, (void *)state)
                : NULL;
        thread->wait = "GIL";
        if (holder && holder != thread)
            thread->lock = gil_held_by(locks->process, *gil, holder);
        return true;
    }
    return false;
}

/* Where a thread sleeps. */
struct sleep {
    uint64_t semaphore;
    uint64_t parked_on; /* or 0 */
};

static struct sleep find_sleep(const struct python_process *process,
                               const struct thread_entry *thread)
{
    const struct trace *trace = &thread->trace;
    struct sleep sleep = {futex_address(&thread->kernel), 0};
    if (thread->system_frames == trace->count ||
        !range_contains(process->module->range, trace->calls[thread->system_frames].pc))
        return (struct sleep){0};
    if (process->cpython.at.minor >= 13 && python_stack_holds(thread, sleep.semaphore))
        sleep.parked_on =
            cpython_word(&process->cpython, sleep.semaphore - PARKED_ON_BEFORE_SEMAPHORE);
    return sleep;
}

static const char *class_of(const struct cpython *python, uint64_t object)
{
    static const char *const classes[] = {LOCK_CLASS, RLOCK_CLASS, "_queue.SimpleQueue"};
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (object_is(python, object, classes[i]))
            return classes[i];
    return NULL;
}

static bool is_slept_on(const struct cpython *python, uint64_t object, struct sleep sleep)
{
    enum { LARGEST = 128 };
    if (!object || object % sizeof object)
        return false;
    uint64_t offset = sleep.parked_on - object;
    bool leads_to_wait =
        sleep.parked_on
            ? offset >= OBJECT_HEAD && offset < LARGEST &&
                  offset < cpython_word(python, cpython_word(python, object + OBJECT_TYPE) +
                                                    TYPE_BASIC_SIZE)
            : cpython_word(python, object + LOCK_SEMAPHORE) == sleep.semaphore;
    /* A stale pointer may lead to an object that has been freed, whose count is then 0. */
    return leads_to_wait && cpython_int(python, object) && class_of(python, object);
}

/* The method that blocked has its object in a register, which its callees have mostly saved. */
static uint64_t find_object(const struct python_process *process,
                            const struct python_thread *thread, struct sleep sleep)
{
    enum { MAX_BYTES = 2048 };
    const struct cpython *python = &process->cpython;
    const struct memory *memory = process->table->snapshot->memory;
    const struct registers *registers = &thread->entry->kernel.registers;
    if (sleep.parked_on && is_slept_on(python, sleep.parked_on - OBJECT_HEAD, sleep))
        return sleep.parked_on - OBJECT_HEAD;
    uint64_t start = registers->value[CPU_SP];
    for (uint64_t slot = start; slot - start < MAX_BYTES; slot += sizeof slot) {
        uint64_t word = cpython_word(python, slot);
        const struct mapping *mapping = memory_mapping_at(memory, word);
        if (mapping && mapping->writable && is_slept_on(python, word, sleep))
            return word;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(registers->value); i++)
        if (is_slept_on(python, registers->value[i], sleep))
            return registers->value[i];
    return 0;
}

static const struct thread_entry *joined_by_parking(const struct python_process *process,
                                                    uint64_t event)
{
    const struct cpython *python = &process->cpython;
    uint64_t ident = event ? cpython_word(python, event - IDENT_BEFORE_EVENT) : 0;
    const struct thread_entry *joined =
        ident && ident == cpython_word(python, event - PTHREAD_BEFORE_EVENT)
            ? thread_table_by_tcb(process->table, ident)
            : NULL;
    return joined && !joined->finished ? joined : NULL;
}

static bool knows_every_handle(const struct thread_table *table)
{
    FOR_EACH (const struct thread_entry, thread, table->entries)
        if (!thread->finished && !thread->tcb)
            return false;
    return true;
}

static void read_rlock_owner(const struct python_process *process, uint64_t object,
                             struct lock *lock)
{
    uint64_t handle = cpython_word(&process->cpython, object + RLOCK_OWNER);
    const struct thread_entry *owner = handle ? thread_table_by_tcb(process->table, handle) : NULL;
    if (owner && !owner->finished) {
        lock->owner = owner;
    } else if (handle && knows_every_handle(process->table)) {
        /* This proves nothing: a later thread may be given the same id, and with it the lock. */
        lock->likely_lost_owner = python_lost_tid(process->table, handle);
    }
}

uint64_t python_locks_read(const struct python_locks *locks, struct python_thread *thread)
{
    const struct python_process *process = locks->process;
    struct sleep sleep = find_sleep(process, thread->entry);
    if (!sleep.semaphore || !thread->state)
        return 0;
    const struct thread_entry *joined = joined_by_parking(process, sleep.parked_on);
    uint64_t object = joined ? 0 : find_object(process, thread, sleep);
    if (object)
        joined = g_hash_table_lookup(locks->sentinels, (void *)object);
    const char *class = class_of(&process->cpython, object);

    /* Python runs signal handlers in its main thread alone; the others go back to sleep. */
    struct lock lock = {LOCK_OTHER, object,
                        .interruptible = !python_started(process, thread->entry)};
    if (joined) {
        thread->wait = "Thread.join";
        lock.kind = LOCK_JOIN;
        lock.address = sleep.semaphore;
        lock.owner = joined;
    } else if (g_strcmp0(class, LOCK_CLASS) == 0) {
        thread->wait = "Lock.acquire";
        thread->plain_lock = object;
        lock.noun = "Lock";
    } else if (g_strcmp0(class, RLOCK_CLASS) == 0) {
        thread->wait = "RLock.acquire";
        lock.noun = "RLock";
        read_rlock_owner(process, object, &lock);
    } else {
        thread->wait = class ? "SimpleQueue.get" : NULL;
        return object;
    }
    thread->lock = lock;
    return object;
}
