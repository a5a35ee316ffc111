/* scope_select(): waits for the first of several cases, and lets only that one happen. */
#include "core/handle.h"
#include "sync/channel.h"

#include <limits.h>
#include <stdlib.h>

enum { BRANCHES_ON_STACK = 8, NONE = -1 };

/* What one case needs while the select waits. */
struct branch {
    struct waiter waiter;
    struct watch watch;
    struct offer offer;  /* unused while its channel is NULL */
    struct task *lender; /* see scope__await_begin() */
    bool visitor;        /* see begin_visit() */
};

struct selection {
    const struct scope_case *cases;
    struct branch *branches; /* NULL until it has to wait */
    int count, first;        /* the cases are tried from `first` round */
    int chosen, code;
    bool can_offer, has_offered;
    struct offerer offerer;
};

static bool is_transfer(const struct scope_case *each)
{
    return each->kind_ == SCOPE_SEND_ || each->kind_ == SCOPE_RECEIVE_;
}

static int check_case(const struct scope_case *each)
{
    if (is_transfer(each))
        return channel_check(each->object_, each->item_);
    if (each->kind_ == SCOPE_AWAIT_ && !each->object_)
        return scope_fail(EINVAL, "scope_select: the handle or future is empty");
    if (each->kind_ == SCOPE_FD_ && each->fd_ < 0)
        return scope_fail(EBADF, "scope_select: %d is no descriptor", each->fd_);
    if ((unsigned)each->kind_ > SCOPE_SHUTDOWN_)
        return scope_fail(EINVAL, "scope_select: a case was not made by a SCOPE_ON macro");
    return 0;
}

static int poll_case(const struct selection *selection, int index)
{
    const struct watch *watch = selection->branches ? &selection->branches[index].watch : NULL;
    if (watch && load_acquire(&watch->armed))
        return EAGAIN;
    if (watch && load_relaxed(&watch->closed))
        return EBADF;
    const struct scope_case *each = &selection->cases[index];
    return scope__poll_one(each->fd_, (short)each->events_);
}

/* Whether trying the case is worthwhile. Makes nothing happen. */
static bool is_ready(const struct selection *selection, int index)
{
    const struct scope_case *each = &selection->cases[index];
    switch (each->kind_) {
    case SCOPE_SEND_:
    case SCOPE_RECEIVE_:
        return scope__channel_is_ready(each->object_, each->kind_ == SCOPE_SEND_);
    case SCOPE_AWAIT_:
        return scope_task_state(each->object_) > SCOPE_TASK_RUNNING;
    case SCOPE_FD_:
        return poll_case(selection, index) != EAGAIN;
    case SCOPE_SHUTDOWN_:
        return scope__shutdown_around_caller();
    default:
        return false;
    }
}

static inline int try_case(const struct selection *selection, int index)
{
    const struct scope_case *each = &selection->cases[index];
    if (likely(is_transfer(each))) {
        bool visitor = !selection->branches && begin_visit(each->object_, current_task());
        int code = scope__channel_try(each->object_, each->item_, each->kind_ == SCOPE_SEND_);
        end_visit(each->object_, visitor);
        return code;
    }
    if (each->kind_ == SCOPE_FD_)
        return poll_case(selection, index);
    if (each->kind_ == SCOPE_SHUTDOWN_)
        return scope_shutting_down() ? 0 : EAGAIN;
    return is_ready(selection, index) ? 0 : EAGAIN;
}

static inline bool try_cases(struct selection *selection)
{
    for (int left = selection->count, i = selection->first; left--;) {
        int code = try_case(selection, i);
        if (code != EAGAIN) {
            selection->chosen = i;
            selection->code = code;
            return true;
        }
        i = i + 1 < selection->count ? i + 1 : 0;
    }
    return false;
}

static bool any_is_ready(const struct selection *selection)
{
    for (int i = 0; i < selection->count; i++)
        if (is_ready(selection, i))
            return true;
    return false;
}

/* Returns false if another thread has an offer that this select could take. */
static bool post_offers(struct selection *selection)
{
    store_relaxed(&selection->offerer.taken, NULL);
    selection->has_offered = true;
    for (int i = 0; i < selection->count; i++) {
        struct offer *offer = &selection->branches[i].offer;
        if (offer->channel && !scope__offer_post(offer))
            return false;
    }
    return true;
}

/* Returns whether one was taken first, which is then the chosen case. */
static bool withdraw_offers(struct selection *selection)
{
    if (!selection->has_offered)
        return false;
    selection->has_offered = false;
    struct offer *taken = scope__offerer_close(&selection->offerer);
    for (int i = 0; i < selection->count; i++)
        scope__offer_remove(&selection->branches[i].offer);
    if (taken)
        selection->chosen = (int)(CONTAINER(taken, struct branch, offer) - selection->branches);
    return taken;
}

static bool attempt(void *arg)
{
    struct selection *selection = arg;
    if (selection->has_offered && !atomic_load(&selection->offerer.taken) &&
        !any_is_ready(selection))
        return false;
    for (unsigned round = 0;; scope__back_off(&round)) {
        if (withdraw_offers(selection) || try_cases(selection))
            return true;
        if (!selection->can_offer || post_offers(selection))
            return false;
    }
}

/* Adds the case to what `wait` sleeps on. Needs leave_branch() only if it returns 0. */
static int enter_branch(struct selection *selection, int index, struct wait *wait)
{
    const struct scope_case *each = &selection->cases[index];
    struct branch *branch = &selection->branches[index];
    branch->waiter.list = NULL;
    branch->offer.channel = NULL;
    atomic_init(&branch->offer.posted, false);
    if (is_transfer(each)) {
        struct scope_channel *channel = each->object_;
        bool sending = each->kind_ == SCOPE_SEND_;
        branch->visitor = begin_visit(channel, current_task());
        branch->waiter.list = channel_waiters(channel, sending);
        if (!channel->capacity)
            branch->offer =
                (struct offer){&selection->offerer, channel, each->item_, .sending = sending};
        selection->can_offer |= !channel->capacity;
    } else if (each->kind_ == SCOPE_AWAIT_) {
        struct scope_task *handle = each->object_;
        int code = scope__await_begin(handle, &branch->lender);
        if (code)
            return code;
        branch->waiter.list = &handle->waiters;
    } else if (each->kind_ == SCOPE_FD_) {
        branch->watch = (struct watch){wait->watches, each->fd_, .events = (short)each->events_};
        wait->watches = &branch->watch;
        wait->kind = WAIT_DESCRIPTOR;
    }
    if (branch->waiter.list) {
        branch->waiter.next = wait->waiters;
        wait->waiters = &branch->waiter;
    }
    return 0;
}

static void leave_branch(const struct selection *selection, int index)
{
    const struct scope_case *each = &selection->cases[index];
    const struct branch *branch = &selection->branches[index];
    if (is_transfer(each))
        end_visit(each->object_, branch->visitor);
    else if (each->kind_ == SCOPE_AWAIT_)
        scope__await_end(selection->offerer.thread, branch->lender);
}

static int chosen_result(struct selection *selection)
{
    const struct scope_case *each = &selection->cases[selection->chosen];
    if (unlikely(each->kind_ == SCOPE_AWAIT_))
        return scope_await_(each->object_, each->item_);
    if (likely(!selection->code && each->kind_ != SCOPE_FD_))
        return 0;
    int code = scope__unless_cancelled(selection->code);
    if (code == SCOPE_ECANCELED)
        selection->chosen = NONE;
    return code;
}

/* A task's end can end its scope, which does not wait for a select from outside. */
static void hold_handles(const struct selection *selection, bool hold)
{
    for (int i = 0; i < selection->count; i++) {
        struct scope_task *handle = selection->cases[i].object_;
        if (selection->cases[i].kind_ == SCOPE_AWAIT_ && hold)
            atomic_fetch_add(&handle->references, 1);
        else if (selection->cases[i].kind_ == SCOPE_AWAIT_)
            scope__handle_release(handle);
    }
}

static int wait_in_branches(struct thread *self, struct selection *selection, int64_t deadline)
{
    struct wait wait = {WAIT_CANCELLABLE, current_node(), deadline,
                        attempt,          selection,      .has_choice = selection->count > 1};
    int entered = 0, code = 0;
    while (entered < selection->count && !(code = enter_branch(selection, entered, &wait)))
        entered++;
    if (!code) {
        code = scope__wait(self, &wait);
        code = !code || withdraw_offers(selection) ? 0 : scope__fail_wait(code);
    }
    while (entered--)
        leave_branch(selection, entered);
    return code ? code : chosen_result(selection);
}

__attribute__((noinline)) static int select_slowly(struct thread *self, struct selection *selection,
                                                   int64_t timeout)
{
    /* A quick try misses a transfer that a neighbour's unfinished one stands in the way of. */
    for (unsigned round = 0; timeout <= 0; scope__back_off(&round)) {
        if (!any_is_ready(selection))
            return fail_bare(SCOPE_ETIMEDOUT);
        if (try_cases(selection))
            return chosen_result(selection);
    }
    struct branch few[BRANCHES_ON_STACK];
    struct branch *many = NULL;
    if (selection->count > BRANCHES_ON_STACK &&
        !(many = malloc((size_t)selection->count * sizeof *many)))
        return fail_bare(ENOMEM);
    selection->branches = many ? many : few;
    selection->offerer.thread = self;
    hold_handles(selection, true);
    int code = wait_in_branches(self, selection, scope__time_after(timeout));
    hold_handles(selection, false);
    selection->branches = NULL;
    free(many);
    return code;
}

/* At random, since a loop with several selects could keep step with any rotation. */
static int pick_first(struct thread *self, size_t count)
{
    self->dice = self->dice * 1664525 + 1013904223;
    return (int)(self->dice * (uint64_t)count >> 32);
}

int scope_select_among(int *chosen, int64_t timeout, const struct scope_case *cases, size_t count)
{
    if (unlikely(!chosen))
        return scope_fail(EINVAL, "scope_select: `chosen` is NULL");
    *chosen = NONE;
    if (unlikely((count && !cases) || count > INT_MAX))
        return scope_fail(EINVAL, "scope_select: the cases are NULL, or too many");
    for (size_t i = 0; i < count; i++) {
        int code = check_case(&cases[i]);
        if (unlikely(code))
            return code;
    }
    struct thread *self = thread_self();
    if (unlikely(!self))
        return ENOMEM;
    if (unlikely(task_cancel_cause(thread_task(self))))
        return scope__fail_cancelled();
    if (count > 1)
        scope__pool_note_serving();
    struct selection selection = {cases, NULL, (int)count, pick_first(self, count), .chosen = NONE};
    int code = likely(try_cases(&selection)) ? chosen_result(&selection)
                                             : select_slowly(self, &selection, timeout);
    *chosen = selection.chosen;
    return code;
}
