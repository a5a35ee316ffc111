/* Usage: graphs SEED COUNT
 * Builds the graphs with the seeds from SEED on, prints "TID VERDICT EXPLANATION" for each thread
 * that must be reported, and exits.
 *
 * It must not import pthread_cancel or pthread_kill, with which any waiter might be woken. */
#include "memory.h"
#include "support/fixture.h"

#include <linux/futex.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <time.h>

enum { MAX_GRAPHS = 100, SMALL_STACK_BYTES = 128 << 10, SCRUBBED_BYTES = 32 << 10 };

/* The graph being built. Wiped afterwards, since it refers to everything. */
static struct {
    struct plan plan;
    char *memories[MAX_NODES];
    pthread_t handles[MAX_THREADS];
    pid_t tids[MAX_THREADS];
    int starting;
    sem_t started;
    pthread_barrier_t step;
} site;

static pthread_key_t extra_key;

/* All that a thread remembers of the site. */
struct orders {
    enum role role;
    enum primitive primitive;
    bool reads;
    union primitive_memory *memory;
    pthread_t target;
    void *extra;
};

/* Forgets the pointers that earlier calls left under the stack pointer and in scratch registers. */
static NOINLINE void scrub(void)
{
    char dead[SCRUBBED_BYTES];
    explicit_bzero(dead, sizeof dead);
    __asm__ volatile(".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
                     "xor %%\\r, %%\\r\n"
                     ".endr\n"
                     ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                     "pxor %%xmm\\n, %%xmm\\n\n"
                     ".endr" ::
                         : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
}

static void create_nodes(int thread, char *frame)
{
    for (int i = 0; i < site.plan.node_count; i++)
        if (site.plan.nodes[i].thread == thread)
            site.memories[i] = node_create(&site.plan.nodes[i], frame);
}

static void take_lock(enum primitive primitive, union primitive_memory *memory, bool reads)
{
    if (primitive == MUTEX)
        require(!pthread_mutex_lock(&memory->mutex));
    else
        require(!(reads ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&memory->rwlock));
}

static void fill_nodes(int thread)
{
    for (int i = 0; i < site.plan.node_count; i++) {
        const struct node *node = &site.plan.nodes[i];
        if (node->thread == thread)
            node_store_pointers(&site.plan, site.memories, i);
        if (node->owner == thread)
            take_lock(node->primitive, node_primitive(node, site.memories[i]),
                      node->primitive == READ_LOCK);
    }
    for (int i = 0; i < site.plan.node_count; i++)
        if (site.plan.nodes[i].thread == thread && site.plan.nodes[i].home == HOME_FREED)
            free(site.memories[i]);
}

static NOINLINE void take_part(char *frame, struct orders *orders)
{
    int index = site.starting;
    site.tids[index] = gettid();
    sem_post(&site.started);
    create_nodes(index, frame);
    pthread_barrier_wait(&site.step);
    fill_nodes(index);

    const struct thread *thread = &site.plan.threads[index];
    orders->role = thread->role;
    orders->reads = thread->reads;
    if (thread->role == WAITS || thread->role == WAITS_TIMED) {
        const struct node *node = &site.plan.nodes[thread->target];
        orders->primitive = node->primitive;
        orders->memory = node_primitive(node, site.memories[thread->target]);
    }
    if (thread->role == JOINS)
        orders->target = site.handles[thread->target];
    void *extra = pointer_value(&site.plan, site.memories, thread->extra);
    if (thread->role == IDLES || ends(thread))
        orders->extra = extra;
    else
        pthread_setspecific(extra_key, extra);
    pthread_barrier_wait(&site.step);
}

static void block(const struct orders *orders)
{
    union primitive_memory *memory = orders->memory;
    switch (orders->primitive) {
    case SEMAPHORE:
        sem_wait(&memory->semaphore);
        break;
    case CONDITION:
        pthread_mutex_lock(&memory->condition.mutex);
        pthread_cond_wait(&memory->condition.changed, &memory->condition.mutex);
        break;
    case BARRIER:
        pthread_barrier_wait(&memory->barrier);
        break;
    case FUTEX:
        syscall(SYS_futex, &memory->futex, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
        break;
    default:
        take_lock(orders->primitive, memory, orders->reads);
    }
}

/* Moves the pointer out of memory and into a register. */
static void idle_holding(void **pointer)
{
    __asm__ volatile("mov (%0), %%rbx\n"
                     "movq $0, (%0)\n"
                     "1: mov %1, %%eax\n"
                     "syscall\n"
                     "jmp 1b"
                     :
                     : "D"(pointer), "i"(SYS_pause)
                     : "rax", "rbx", "rcx", "r11", "memory");
}

static void *run_thread(void *waited_in)
{
    _Alignas(16) char frame[SMALL_NODE_BYTES] = {0};
    struct orders orders = {0};
    take_part(frame, &orders);
    scrub();
    if (orders.role == WAITS)
        block(&orders);
    else if (orders.role == JOINS)
        pthread_join(orders.target, NULL);
    else if (orders.role == WAITS_TIMED)
        sem_timedwait(&orders.memory->semaphore, &(struct timespec){.tv_sec = time(NULL) + 3600});
    else if (orders.role == IDLES)
        idle_holding(&orders.extra);
    else
        return orders.extra;
    errx(FIXTURE_BROKE, "a thread with the argument %p woke up", waited_in);
}

static void start_thread(int index)
{
    const struct thread *thread = &site.plan.threads[index];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (thread->small_stack)
        pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    if (thread->role == ENDS_DETACHED)
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

    /* glibc and the shim both keep a copy of the argument, and neither copy can wake anyone. */
    bool exists = thread->role == WAITS && site.plan.nodes[thread->target].thread == MAIN_THREAD;
    void *waited_in = exists ? site.memories[thread->target] : NULL;
    site.starting = index;
    require(!pthread_create(&site.handles[index], &attributes, run_thread, waited_in));
    sem_wait(&site.started);
}

static void print_answer(unsigned seed, int thread)
{
    const char *verdict = plan_verdict(&site.plan, thread);
    if (!verdict)
        return;
    printf("%d %s graph %u: ", site.tids[thread], verdict, seed);
    plan_explain(&site.plan, thread, stdout);
    putchar('\n');
}

static NOINLINE void build_graph(unsigned seed)
{
    /* Kept, so that their results can still be collected. */
    static volatile pthread_t unjoined[MAX_GRAPHS * MAX_THREADS];
    static int unjoined_count;

    plan_draw(&site.plan, seed);
    plan_solve(&site.plan);
    sem_init(&site.started, 0, 0);
    pthread_barrier_init(&site.step, NULL, site.plan.thread_count + 1);
    create_nodes(MAIN_THREAD, NULL);
    for (int i = 0; i < site.plan.thread_count; i++)
        start_thread(i);
    pthread_barrier_wait(&site.step);
    fill_nodes(MAIN_THREAD);
    pthread_barrier_wait(&site.step);
    pthread_barrier_destroy(&site.step); /* waits until all have left it */

    for (int i = 0; i < site.plan.thread_count; i++) {
        if (site.plan.threads[i].role == ENDS_JOINED)
            require(!pthread_join(site.handles[i], NULL));
        if (site.plan.threads[i].role == ENDS_UNJOINED)
            unjoined[unjoined_count++] = site.handles[i];
        print_answer(seed, i);
    }
    (void)unjoined[0];
    explicit_bzero(&site, sizeof site);
}

int main(int argc, char **argv)
{
    static char buffer[BUFSIZ]; /* a block from malloc would hold a freed node's pointers */
    require(argc == 3 && !setvbuf(stdout, buffer, _IOFBF, sizeof buffer));
    unsigned seed = strtoul(argv[1], NULL, 10), count = strtoul(argv[2], NULL, 10);
    require(count <= MAX_GRAPHS && !pthread_key_create(&extra_key, NULL));
    mallopt(M_MMAP_THRESHOLD, 128 << 10); /* or freeing a large block would raise it */

    for (unsigned i = 0; i < count; i++)
        build_graph(seed + i);
    await_others_asleep();
    scrub();
    return 0;
}
