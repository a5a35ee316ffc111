/*
 * A channel is a bounded queue for many senders and receivers, without a lock. Each side claims a
 * position with one compare-and-swap, and each cell's stamp says whose turn it is (Vyukov's
 * scheme). One of capacity 0 has no cells; see rendezvous.c.
 */
#include "sync/channel.h"

#include <sys/param.h>

#define CLOSED (UINT64_C(1) << 63)

/* The stamp is 2p while the cell awaits the item at position p, and 2p + 1 while it holds it. */
struct cell {
    _Atomic uint64_t stamp;
    unsigned char item[];
};

struct transfer {
    struct scope_channel *channel;
    void *item;
    int code;
};

static struct cell *cell_at(struct scope_channel *channel, uint64_t position)
{
    return (void *)(channel->cells + (position & (channel->lap_size - 1)) * channel->cell_size);
}

static uint64_t position_after(const struct scope_channel *channel, uint64_t position)
{
    uint64_t last_index = channel->lap_size - 1;
    return (position & last_index) + 1 < channel->capacity ? position + 1
                                                           : (position | last_index) + 1;
}

static void copy_item(void *to, const void *from, size_t size)
{
    if (size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t)); /* one move, with no call */
    else
        memcpy(to, from, size);
}

/*
 * While a waiter is enlisted, these return false only when the other side has not yet claimed the
 * position that they need. It will then see that waiter, which a mere stamp could not promise.
 * Until then the stamp will do, and the other side keeps its position in its own cache.
 */

static inline bool attempt_send(void *arg)
{
    struct transfer *transfer = arg;
    struct scope_channel *channel = transfer->channel;
    for (unsigned round = 0;; scope__back_off(&round)) {
        uint64_t tail = atomic_load(&channel->tail);
        if (unlikely(tail & CLOSED)) {
            transfer->code = EPIPE;
            return true;
        }
        struct cell *cell = cell_at(channel, tail);
        if (load_acquire(&cell->stamp) != 2 * tail) {
            if (!load_relaxed(&channel->senders.count) ||
                atomic_load(&channel->head) + channel->lap_size == tail)
                return false;
        } else if (atomic_compare_exchange_strong(&channel->tail, &tail,
                                                  position_after(channel, tail))) {
            announce_acquire(cell);
            copy_item(cell->item, transfer->item, channel->item_size);
            announce_release(cell);
            store_release(&cell->stamp, 2 * tail + 1);
            wait_wake_one(&channel->receivers);
            return true;
        }
    }
}

static inline bool attempt_receive(void *arg)
{
    struct transfer *transfer = arg;
    struct scope_channel *channel = transfer->channel;
    for (unsigned round = 0;; scope__back_off(&round)) {
        uint64_t head = atomic_load(&channel->head);
        struct cell *cell = cell_at(channel, head);
        if (load_acquire(&cell->stamp) != 2 * head + 1) {
            if (!load_relaxed(&channel->receivers.count) && !load_relaxed(&channel->closing))
                return false;
            uint64_t tail = atomic_load(&channel->tail);
            if (tail == head)
                return false;
            if (tail == (head | CLOSED)) {
                announce_acquire(&channel->tail);
                transfer->code = EPIPE;
                return true;
            }
        } else if (atomic_compare_exchange_strong(&channel->head, &head,
                                                  position_after(channel, head))) {
            announce_acquire(cell);
            copy_item(transfer->item, cell->item, channel->item_size);
            announce_release(cell);
            store_release(&cell->stamp, 2 * (head + channel->lap_size));
            wait_wake_one(&channel->senders);
            return true;
        }
    }
}

int scope__channel_try(struct scope_channel *channel, void *item, bool sending)
{
    if (unlikely(!channel->capacity)) {
        if (scope__channel_is_ready(channel, sending))
            return EPIPE;
        return scope__offer_take(channel, item, sending) ? 0 : EAGAIN;
    }
    struct transfer transfer = {channel, item, 0};
    return (sending ? attempt_send(&transfer) : attempt_receive(&transfer)) ? transfer.code
                                                                            : EAGAIN;
}

bool scope__channel_is_ready(struct scope_channel *channel, bool sending)
{
    uint64_t tail = atomic_load(&channel->tail), head = atomic_load(&channel->head);
    if (tail & CLOSED) {
        announce_acquire(&channel->tail);
        return true;
    }
    return channel->capacity && tail != (sending ? head + channel->lap_size : head);
}

static int try_transfer(struct scope_channel *channel, void *item, bool sending)
{
    int code = channel_check(channel, item);
    if (code)
        return code;
    bool visitor = begin_visit(channel, current_task());
    /* A neighbour that is halfway through its own transfer must not make this one fail. */
    for (unsigned round = 0; (code = scope__channel_try(channel, item, sending)) == EAGAIN &&
                             scope__channel_is_ready(channel, sending);)
        scope__back_off(&round);
    end_visit(channel, visitor);
    return code ? fail_bare(code) : 0;
}

int scope_try_send_(struct scope_channel *channel, const void *item)
{
    return try_transfer(channel, (void *)item, true);
}

int scope_try_receive_(struct scope_channel *channel, void *item)
{
    return try_transfer(channel, item, false);
}

/* Inlined, so that a stack trace shows whether a task is sending or receiving. */
__attribute__((always_inline)) static inline int transfer_item(struct scope_channel *channel,
                                                               void *item, bool sending)
{
    int code = channel_check(channel, item);
    if (unlikely(code))
        return code;
    if (unlikely(!channel->capacity)) {
        struct scope_case only = {sending ? SCOPE_SEND_ : SCOPE_RECEIVE_, 0, 0, channel, item};
        int chosen;
        return scope_select_among(&chosen, SCOPE_FOREVER, &only, 1);
    }
    struct thread *self = thread_self();
    if (unlikely(!self))
        return ENOMEM;
    const struct task *task = thread_task(self);
    if (unlikely(task_cancel_cause(task)))
        return scope__fail_cancelled();
    struct transfer transfer = {channel, item, 0};
    attempt_fn *attempt = sending ? attempt_send : attempt_receive;
    bool visitor = begin_visit(channel, task);
    bool done = attempt(&transfer) ||
                scope__wait_for(self, WAIT_CANCELLABLE, task ? task->node : NULL,
                                channel_waiters(channel, sending), attempt, &transfer);
    end_visit(channel, visitor);
    if (unlikely(!done))
        return scope__fail_cancelled();
    return unlikely(transfer.code) ? scope__unless_cancelled(transfer.code) : 0;
}

int scope_send_(struct scope_channel *channel, const void *item)
{
    return transfer_item(channel, (void *)item, true);
}

int scope_receive_(struct scope_channel *channel, void *item)
{
    return transfer_item(channel, item, false);
}

void scope_channel_close_(struct scope_channel *channel)
{
    if (!channel || channel->generation != scope__fork_generation)
        return;
    bool visitor = begin_visit(channel, current_task());
    atomic_store(&channel->closing, true);
    announce_release(&channel->tail);
    atomic_fetch_or(&channel->tail, CLOSED);
    wait_wake_all(&channel->senders);
    wait_wake_all(&channel->receivers);
    end_visit(channel, visitor);
}

static void end_channel(void *arg)
{
    struct scope_channel *channel = arg;
    scope_channel_close_(channel);
    for (unsigned round = 0; atomic_load(&channel->visitors);)
        scope__back_off(&round);
    announce_acquire(&channel->visitors);
    struct transfer transfer = {channel, channel->leftover, 0};
    while (channel->destroy && channel->capacity && attempt_receive(&transfer) && !transfer.code)
        channel->destroy(transfer.item);
}

int scope_channel_open_(struct scope *s, struct scope_channel **opened, size_t item_size,
                        size_t capacity, scope_cleanup_fn *destroy)
{
    *opened = NULL;
    if (!s)
        return scope_fail(EINVAL, "scope_channel_open: no scope");
    if (is_inherited(s))
        return scope__fail_inherited();
    size_t cell_size = sizeof(struct cell) + roundup(item_size, sizeof(struct cell));
    if (capacity > PTRDIFF_MAX / 4 / cell_size)
        return scope__result_refuse(
            s, scope_fail(EINVAL, "scope_channel_open: %zu is no possible capacity", capacity));
    size_t cells_size = roundup(capacity * cell_size, CACHE_LINE);
    char *memory = scope_alloc(s, CACHE_LINE + sizeof **opened + cells_size + item_size);
    if (!memory)
        return ENOMEM;

    struct scope_channel *channel = (void *)(memory + -(uintptr_t)memory % CACHE_LINE);
    channel->scope = s;
    channel->item_size = item_size;
    channel->cell_size = cell_size;
    channel->capacity = capacity;
    channel->generation = scope__fork_generation;
    channel->destroy = destroy;
    channel->leftover = channel->cells + cells_size;
    for (channel->lap_size = 1; channel->lap_size < capacity;)
        channel->lap_size *= 2;
    for (uint64_t position = 0; position < capacity; position++)
        atomic_init(&cell_at(channel, position)->stamp, 2 * position);
    int code = scope_defer(s, end_channel, channel);
    if (!code)
        *opened = channel;
    return code;
}
