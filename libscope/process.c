#include "process.h"

#include "alarm.h"
#include "checker.h"
#include "pool.h"
#include "settings.h"
#include "thread.h"
#include "watcher.h"

unsigned fork_generation;

/* Records of the parent's threads, which may have been in mid-update: kept, and never used. */
static struct list orphans;

static void start_afresh_in_child(void)
{
    struct thread *self = this_thread;
    for (struct link *link; (link = list_take_first(&pool.threads));)
        if (CONTAINER(link, struct thread, registry_link) != self)
            list_append(&orphans, link);
    for (struct link *link = pool.queues.first; link; link = link->next) {
        struct queue *queue = &CONTAINER(link, struct thread, queue_link)->queue;
        store_relaxed(&queue->listed, false);
        store_relaxed(&queue->ring.count, 0);
        store_relaxed(&queue->lock.held, false);
        store_relaxed(&queue->owner_inside, false);
    }
    pool_unlock();
    int cores = pool.cores;
    pool = (struct pool){.lock = PTHREAD_MUTEX_INITIALIZER, .cores = cores, .target = cores};
    alarms_forget();
    settings_forget_parent();
    fork_generation++;
    if (!self)
        return;

    thread_adopt(self);
    self->role = THREAD_USER;
    store_relaxed(&self->counted, false);
    store_relaxed(&self->queue.lock.held, false);
    list_append(&pool.threads, &self->registry_link);
    for (struct task *task = current_task(); task; task = task->outer) {
        task->node = NULL;
        task->on_cancel = NULL;
    }
}

void process_init(void)
{
    settings_init();
    pool.cores = pool.target = settings_cores();
    checker_attach();
    pthread_atfork(pool_lock, pool_unlock, start_afresh_in_child);
}

/* Whether a pool thread is on its way out. One that is inside a task may never be. */
static bool wake_leavers(void)
{
    bool found = false;
    for (struct link *link = pool.threads.first; link; link = link->next) {
        struct thread *thread = CONTAINER(link, struct thread, registry_link);
        bool pooled = thread->role == THREAD_WORKER || thread->role == THREAD_WATCHER;
        if (pooled && thread != this_thread && !load_relaxed(&thread->task) &&
            !load_relaxed(&thread->in_call)) {
            unpark(&thread->parker);
            found = true;
        }
    }
    watcher_wake();
    return found;
}

/* The priority puts this after a statically linked program's own destructors. */
__attribute__((destructor(101))) static void unload(void)
{
    pool_lock();
    pool_set_stopping(true);
    while (wake_leavers()) {
        pool_unlock();
        nap(MICROSECONDS(50));
        pool_lock();
    }
    bool have_retired = pool.have_retired;
    pthread_t retired = pool.retired;
    pool.have_retired = false;
    pool_unlock();
    /* Each thread joined the one before it. */
    if (have_retired && !pthread_equal(retired, pthread_self()))
        pthread_join(retired, NULL);

    pool_lock();
    if (!alarms_pending())
        alarms_forget();
    threads_unload();
    pool_set_stopping(false); /* code that runs later still gets a pool */
    pool_unlock();
}
