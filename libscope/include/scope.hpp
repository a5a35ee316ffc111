/*
 * libscope for C++17 and later: a thin layer over scope.h. See scope.hpp(7).
 *
 * A call that fails throws scoped::error, and an exception that leaves a task is thrown again where
 * the task is joined. Cancellation is such an error too; let it pass.
 */
#ifndef SCOPE_HPP
#define SCOPE_HPP

#include <scope.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <poll.h>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

namespace scoped
{

namespace detail
{

/* A code from anywhere but the library must not be taken for a failure that was handled earlier. */
inline const scope_error *last_error_with(int code) noexcept
{
    const scope_error *last = scope_last_error();
    return last && last->code == code ? last : nullptr;
}

} // namespace detail

/*
 * A failure of the library's, or of a task written in C. It crosses a join as its code and details,
 * so a derived class would lose its type there.
 */
class error final : public std::exception
{
  public:
    /* Takes the last error, if `code` came with it. */
    explicit error(int code)
        : code_(code),
          details_(scope_error_keep(detail::last_error_with(code)), scope_error_release)
    {
        /* A bare code has been copied. A group finds this exception through the last error. */
        if (cancelled() && details_ && details_.get() != scope_last_error())
            scope_fail_again_(details_.get());
        if (details_)
            scope_error_thrown_();
    }
    int code() const noexcept
    {
        return details_ ? details()->code : code_;
    }
    bool cancelled() const noexcept
    {
        return code() == SCOPE_ECANCELED;
    }
    bool timed_out() const noexcept
    {
        return code() == SCOPE_ETIMEDOUT;
    }
    /* Its task, site, cause and members. NULL if it has none, or memory has run out. */
    const scope_error *details() const noexcept
    {
        return scope_error_current_(details_.get());
    }
    const char *what() const noexcept override
    {
        return details_ ? details()->message : scope_strerror(code_);
    }

  private:
    int code_;
    std::shared_ptr<const scope_error> details_;
};

/* The exception that a task ended with, given an error or one of its members; or null. */
inline std::exception_ptr exception_of(const scope_error *failure) noexcept
{
    auto *thrown = static_cast<std::exception_ptr *>(scope_error_payload_(failure));
    return thrown ? *thrown : nullptr;
}

/* Turns the result of any call in scope.h into an exception. */
inline void check(int code)
{
    if (__builtin_expect(!code, 1))
        return;
    if (std::exception_ptr thrown = exception_of(detail::last_error_with(code))) {
        scope_error_thrown_();
        std::rethrow_exception(thrown);
    }
    throw error(code);
}

/* Any std::chrono duration. One that is too long to count in nanoseconds is for ever. */
struct duration {
    template <typename Rep, typename Period>
    constexpr duration(std::chrono::duration<Rep, Period> span)
        : nanoseconds(saturate(std::chrono::duration<long double, std::nano>(span).count()))
    {
    }
    int64_t nanoseconds;

  private:
    static constexpr int64_t saturate(long double count)
    {
        return count >= 9e18L ? SCOPE_FOREVER : count > 0 ? static_cast<int64_t>(count) : 0;
    }
};

inline constexpr std::chrono::nanoseconds forever = std::chrono::nanoseconds::max();

/* scope_options, with a setter for each: `scoped::options().timeout(2s).supervise()`. */
class options
{
  public:
    options()
    {
        c.size = sizeof c;
    }
    options &name(const char *text)
    {
        return set(c.name, text);
    }
    options &timeout(duration span)
    {
        return set(c.timeout, span.nanoseconds ? span.nanoseconds : -1);
    }
    options &deadline(std::chrono::steady_clock::time_point time)
    {
        return set(c.deadline, std::max<int64_t>(duration(time.time_since_epoch()).nanoseconds, 1));
    }
    options &max_concurrency(int tasks)
    {
        return set(c.max_concurrency, tasks);
    }
    options &policy(scope_policy chosen)
    {
        return set(c.policy, chosen);
    }
    /* Tasks fail alone, and each failure is printed unless another handler is given. */
    options &supervise(scope_failure_fn *handler = scope_print_failure, void *arg = nullptr)
    {
        return set(c.on_failure, handler).set(c.on_failure_arg, arg).policy(SCOPE_SUPERVISE);
    }
    options &shield()
    {
        return set(c.shield, true);
    }
    options &interrupt(scope_interrupt &source, duration grace = std::chrono::seconds(0))
    {
        return set(c.interrupt, &source).set(c.grace, grace.nanoseconds);
    }

    scope_options c{};

  private:
    template <typename T> options &set(T &field, T value)
    {
        field = value;
        return *this;
    }
};

/* A value that tasks inherit from their scope. Give the key static storage. */
template <typename T> class key
{
  public:
    /* `value` must outlive the scope. */
    options bind(const T &value, options others = {}) const
    {
        others.c.key = this;
        others.c.value = const_cast<T *>(&value);
        return others;
    }
    options bind(const T &&, options = {}) const = delete;
    const T *get() const noexcept
    {
        return static_cast<const T *>(scope_value(this));
    }
};

/* Where a call was written. Leave such an argument out. */
struct site {
    site(const char *in_file = __builtin_FILE(), int at_line = __builtin_LINE()) noexcept
        : file(in_file), line(at_line)
    {
    }
    const char *file;
    int line;
};

namespace detail
{

/* Call in a handler. */
inline int fail_with_current()
{
    std::exception_ptr thrown = std::current_exception();
    if (!thrown)
        throw; /* pthread_exit() is unwinding the thread */
    /* It may stand for a join's whole error, which has the other failures and the first site. */
    const scope_error *last = scope_last_error();
    if (exception_of(last) == thrown)
        return scope_fail_again_(last);
    auto carry = [&](int code, const char *message) {
        auto *payload = new (std::nothrow) std::exception_ptr(thrown);
        auto destroy = [](void *held) { delete static_cast<std::exception_ptr *>(held); };
        return scope_fail_carrying_(code, message, payload, destroy);
    };
    try {
        throw;
    } catch (const error &failure) {
        if (last && last->count && last->errors[0] == failure.details())
            return scope_fail_again_(last);
        return failure.details() ? scope_fail_again_(failure.details()) : failure.code();
    } catch (const std::exception &failure) {
        return carry(SCOPE_EFAILED, failure.what());
    } catch (...) {
        return carry(SCOPE_EFAILED, "an exception that is no std::exception");
    }
}

template <typename F> int guard(F &&action)
{
    try {
        action();
        return 0;
    } catch (...) {
        return fail_with_current();
    }
}

template <typename F, typename... Args> void call_for_effect(F &&function, Args &&...args)
{
    static_assert(std::is_void_v<std::invoke_result_t<F, Args...>>,
                  "this function's result would be lost: pass an error code to scoped::check(), "
                  "or get a value with async()");
    std::forward<F>(function)(std::forward<Args>(args)...);
}

/* A site in the form that scope.h wants. Each `Tag` is a lambda's type, so it rarely has two. */
template <typename Tag> const char *site_text(site where)
{
    static std::atomic<const scope_site_ *> last;
    const scope_site_ *known = last.load(std::memory_order_acquire);
    if (!known || known->line != where.line || known->file != where.file) {
        known = scope_site_find_(where.file, where.line);
        last.store(known, std::memory_order_release);
    }
    return known->text;
}

/* How a `T` travels as bytes: as itself, or else as a pointer to the heap. */
template <typename T,
          bool = std::is_trivially_copyable_v<T> && alignof(T) <= alignof(std::max_align_t)>
struct parcel {
    alignas(T) unsigned char bytes[sizeof(T)];
    template <typename U> void pack(U &&value)
    {
        new (bytes) T(std::forward<U>(value));
    }
    T &contents()
    {
        return *std::launder(reinterpret_cast<T *>(bytes));
    }
    static constexpr scope_cleanup_fn *discard = nullptr;
    void drop()
    {
    }
};

template <typename T> struct parcel<T, false> {
    T *pointer;
    template <typename U> void pack(U &&value)
    {
        pointer = new T(std::forward<U>(value));
    }
    T &contents()
    {
        return *pointer;
    }
    static void discard(void *self)
    {
        static_cast<parcel *>(self)->drop();
    }
    void drop()
    {
        delete pointer;
    }
};

/* Owns a parcel while it is on this side of the library. */
template <typename T> struct held : parcel<T> {
    held() = default;
    held(held &&other) noexcept : parcel<T>(other), full(std::exchange(other.full, false))
    {
    }
    explicit held(T &&value) : full(true)
    {
        this->pack(std::move(value));
    }
    ~held()
    {
        if (full)
            this->drop();
    }
    void *address()
    {
        return static_cast<parcel<T> *>(this);
    }
    T take()
    {
        full = true;
        return std::move(this->contents());
    }
    bool full = false;
};

struct nothing {
};
template <typename T> using stored = std::conditional_t<std::is_void_v<T>, nothing, T>;

/*
 * A value that a select offers to a channel. It is moved out of `lender` only while the select
 * waits. Cases that offer the same value share one parcel, since just one of them can happen.
 */
template <typename T> struct loan {
    explicit loan(T &from) : lender(from)
    {
    }
    loan(loan &&) noexcept = default;
    ~loan()
    {
        if (item.full)
            lender = item.take();
    }
    T &lender;
    held<T> item{};
    loan *first = nullptr; /* of the select's loans of this value; it holds the parcel */
};

/* Each of these steps does nothing for a case that is no send. */
template <typename State, typename Other> void find_first(State &, Other &)
{
}
template <typename T> void find_first(loan<T> &mine, loan<T> &other)
{
    if (!mine.first && std::addressof(mine.lender) == std::addressof(other.lender))
        mine.first = &other;
}

template <typename State> void borrow(State &)
{
}
template <typename T> void borrow(loan<T> &mine)
{
    if (mine.first != &mine)
        return;
    mine.item.pack(std::move(mine.lender));
    mine.item.full = true;
}

template <typename State> void mark_sent(State &)
{
}
template <typename T> void mark_sent(loan<T> &mine)
{
    mine.first->item.full = false;
}

template <typename State> void give_back(State &)
{
}
template <typename T> void give_back(loan<T> &mine)
{
    held<T> unsent(std::move(mine.item));
    if (unsent.full)
        mine.lender = unsent.take();
}

template <typename State, typename... All> void prepare_case(State &state, All &...all)
{
    (find_first(state, all), ...);
    borrow(state);
}

/* One case of a select. `finish` gets the case's result if it is the one that happened. */
template <typename Describe, typename Finish, typename State> struct choice {
    State state;
    Describe describe;
    Finish finish;
};
template <typename State, typename Describe, typename Finish>
choice<Describe, Finish, State> make_choice(State state, Describe describe, Finish finish)
{
    return {std::move(state), std::move(describe), std::move(finish)};
}

} // namespace detail

/* The result of a task, for one owner. It may outlive the task's scope. */
template <typename T> class future
{
    using value = detail::stored<T>;

  public:
    future(future &&other) noexcept : task_(std::exchange(other.task_, nullptr))
    {
    }
    future &operator=(future &&other) noexcept
    {
        std::swap(task_, other.task_);
        return *this;
    }
    ~future()
    {
        if (task_)
            scope_task_drop_(task_);
    }

    /* Waits, and moves the value out or throws what the task threw. */
    T get()
    {
        detail::held<value> result;
        return finish(scope_await_(task_, result.address()), result);
    }
    void cancel(const char *reason = nullptr) const
    {
        scope_task_cancel(task_, reason);
    }

    /* A case for select(). `then` gets the value, unless T is void. */
    template <typename F> auto on_ready(F then)
    {
        return detail::make_choice(
            detail::held<value>(),
            [this](auto &result) {
                return scope_case{SCOPE_AWAIT_, 0, 0, task_, result.address()};
            },
            [this, then = std::move(then)](int code, auto &result) mutable {
                if constexpr (std::is_void_v<T>) {
                    finish(code, result);
                    detail::call_for_effect(then);
                } else {
                    detail::call_for_effect(then, finish(code, result));
                }
            });
    }

  private:
    friend class spawner;
    future() = default;
    T finish(int code, detail::held<value> &result)
    {
        check(code);
        scope_task_drop_(std::exchange(task_, nullptr));
        return static_cast<T>(result.take());
    }
    scope_task *task_ = nullptr;
};

/* Starts tasks in an open scope. Copy it freely. A task takes no argument, or one of these. */
class spawner
{
  public:
    explicit spawner(struct scope *s) noexcept : scope_(s)
    {
    }
    struct scope *get() const noexcept
    {
        return scope_;
    }

    /* The task owns `task`. A refusal fails the scope, as in C, and does not throw. */
    template <typename F> void go(F task, site where = {}) const
    {
        using box = detail::parcel<F>;
        auto call = [](struct scope *s, void *arg) {
            return detail::guard([&] {
                detail::call_for_effect(
                    [&] { return invoke(static_cast<box *>(arg)->contents(), s); });
            });
        };
        box packed;
        packed.pack(std::move(task));
        if constexpr (std::is_function_v<decltype(box::discard)>) {
            scope_task_options how = owning<F>();
            scope_spawn_(detail::site_text<F>(where), scope_, +call, (void *)&packed, &how);
        } else {
            scope_go_copy_(detail::site_text<F>(where), scope_, +call, (const void *)&packed,
                           sizeof packed);
        }
    }

    template <typename F> [[nodiscard]] auto async(F task, site where = {}) const
    {
        using T = std::decay_t<decltype(invoke(task, scope_))>;
        using result = detail::parcel<detail::stored<T>>;
        auto call = [](struct scope *s, void *arg, void *out) {
            return detail::guard([&] {
                F &function = static_cast<detail::parcel<F> *>(arg)->contents();
                if constexpr (std::is_void_v<T>)
                    invoke(function, s);
                else
                    static_cast<result *>(out)->pack(invoke(function, s));
            });
        };
        detail::parcel<F> packed;
        packed.pack(std::move(task));
        scope_task_options how = owning<F>();
        how.destroy_result = result::discard;
        future<T> made;
        scope_async_(detail::site_text<F>(where), scope_, &made.task_, sizeof(result),
                     reinterpret_cast<void (*)()>(+call), (void *)&packed, &how);
        scope_task_adopt_(made.task_);
        return made;
    }

    void cancel(const char *reason = nullptr) const
    {
        scope_cancel(scope_, reason);
    }
    void shutdown(duration grace) const
    {
        scope_shutdown(scope_, grace.nanoseconds);
    }
    /* Moves the scope's deadline to this long from now. */
    void set_timeout(duration span) const
    {
        int64_t now = scope_now();
        check(scope_set_deadline(scope_, span.nanoseconds < SCOPE_FOREVER - now
                                             ? now + span.nanoseconds
                                             : SCOPE_FOREVER));
    }

    template <typename F> static decltype(auto) invoke(F &task, struct scope *s)
    {
        if constexpr (std::is_invocable_v<F &, spawner>)
            return task(spawner(s));
        else
            return task();
    }

  private:
    template <typename F> static scope_task_options owning()
    {
        scope_task_options how{};
        how.size = sizeof how;
        how.copy = sizeof(detail::parcel<F>);
        how.destroy = detail::parcel<F>::discard;
        return how;
    }
    struct scope *scope_;
};

/*
 * A scope that lasts as long as this object, which must be a local. Its end waits for the tasks,
 * and throws the first real error. If an exception is leaving already, it cancels them first, and
 * an error that the exception cannot carry goes where scope_nest() would send it. Declare what
 * tasks refer to before it.
 */
class group : public spawner
{
  public:
    explicit group(const options &how = {}, site where = {}) : spawner(nullptr)
    {
        scope_block_open_(&block_, &result_, &how.c, detail::site_text<group>(where));
        check(result_);
        static_cast<spawner &>(*this) = spawner(block_.scope);
    }
    group(const group &) = delete;
    group &operator=(const group &) = delete;
    static void *operator new(size_t) = delete;

    ~group() noexcept(false) /* NOLINT(bugprone-exception-escape) */
    {
        block_.completed = std::uncaught_exceptions() == unwinding_;
        if (block_.completed) {
            scope_block_close_(&block_);
            check(result_);
        } else {
            scope_block_unwind_(&block_);
        }
    }

  private:
    scope_block block_;
    int result_ = 0, unwinding_ = std::uncaught_exceptions();
};

namespace detail
{

/* `is_call`: the caller counts on the body having run to its end, even if it has no value. */
template <typename F> auto run(const scope_options *how, F &body, site where, bool is_call = false)
{
    using T = std::decay_t<decltype(spawner::invoke(body, nullptr))>;
    std::optional<detail::stored<T>> result;
    auto call = [&](struct scope *s) {
        if constexpr (std::is_void_v<T>) {
            spawner::invoke(body, s);
            result.emplace();
        } else {
            result.emplace(spawner::invoke(body, s));
        }
    };
    auto enter = [](struct scope *s, void *arg) {
        return detail::guard([&] { (*static_cast<decltype(call) *>(arg))(s); });
    };
    check(scope_run_(detail::site_text<F>(where), enter, &call, how));
    /* A shutdown that ended the body is a success of its scope, but the caller must stop too. */
    if (!result && (is_call || !std::is_void_v<T>)&&scope_shutting_down())
        check(scope_fail(SCOPE_ESHUTDOWN, "%s", scope_strerror(SCOPE_ESHUTDOWN)));
    if constexpr (!std::is_void_v<T>) {
        /* The scope succeeded without its body: by a task's win, or in its own shutdown. */
        if (!result)
            check(scope_fail(ENODATA, "scope: the body ended early, and has no value"));
        return std::move(*result);
    }
}

template <typename F> void parallel_for(size_t count, F &body, const scope_options *how, site where)
{
    auto range = [](size_t begin, size_t end, void *arg) {
        return guard([&] {
            for (size_t index = begin; index < end; index++)
                call_for_effect(*static_cast<const F *>(arg), index);
        });
    };
    check(scope_for_(site_text<F>(where), count, range, &body, how));
}

} // namespace detail

/*
 * scope_run(): calls `body`, waits for its tasks, and returns its value or throws the first real
 * error. The body's locals die before the wait.
 */
template <typename F> [[nodiscard]] auto run(const options &how, F body, site where = {})
{
    return detail::run(&how.c, body, where);
}

template <typename F> [[nodiscard]] auto run(F body, site where = {})
{
    return detail::run(nullptr, body, where);
}

/* run() with a timeout. As with scope_within(), a shutdown that ends `body` reaches the caller. */
template <typename F> [[nodiscard]] auto within(duration timeout, F body, site where = {})
{
    return detail::run(&options().timeout(timeout).c, body, where, true);
}

/* scope_for(), with `body(index)` for each index. */
template <typename F> void parallel_for(size_t count, F body, const options &how, site where = {})
{
    detail::parallel_for(count, body, &how.c, where);
}

template <typename F> void parallel_for(size_t count, F body, site where = {})
{
    detail::parallel_for(count, body, nullptr, where);
}

/* A handle to a channel, which its scope owns. Copy it freely. */
template <typename T> class channel
{
  public:
    channel(spawner owner, size_t capacity)
    {
        using item = detail::parcel<T>;
        check(scope_channel_open_(owner.get(), &channel_, sizeof(item), capacity, item::discard));
    }

    /* Throws EPIPE once the channel is closed. A failure puts `value` back, if T is assignable. */
    void send(T &&value) const
    {
        detail::held<T> item(std::move(value));
        int code = scope_send_(channel_, item.address());
        if (!code)
            item.full = false;
        else if constexpr (std::is_move_assignable_v<T>)
            value = item.take();
        check(code);
    }
    void send(const T &value) const
    {
        send(T(value));
    }
    /* Returns false, and leaves `value` as it was, if there is no room. */
    bool try_send(T &&value) const
    {
        detail::held<T> item(std::move(value));
        int code = scope_try_send_(channel_, item.address());
        if (code)
            value = item.take();
        else
            item.full = false;
        check(code == EAGAIN ? 0 : code);
        return !code;
    }
    /* Empty once the channel is closed and drained. */
    std::optional<T> receive() const
    {
        detail::held<T> item;
        return received(scope_receive_(channel_, item.address()), item);
    }
    /* Also empty if there is no item now. */
    std::optional<T> try_receive() const
    {
        detail::held<T> item;
        int code = scope_try_receive_(channel_, item.address());
        return received(code == EAGAIN ? EPIPE : code, item);
    }
    void close() const
    {
        scope_channel_close_(channel_);
    }

    /* A case for select(). `then` gets what receive() would return. */
    template <typename F> auto on_receive(F then) const
    {
        return detail::make_choice(
            detail::held<T>(),
            [of = channel_](auto &item) {
                return scope_case{SCOPE_RECEIVE_, 0, 0, of, item.address()};
            },
            [then = std::move(then)](int code, auto &item) mutable {
                detail::call_for_effect(then, received(code, item));
            });
    }
    /* Another. `value` is moved from only if this case happens. */
    template <typename F> auto on_send(T &value, F then) const
    {
        return detail::make_choice(
            detail::loan<T>(value),
            [of = channel_](auto &loan) {
                return scope_case{SCOPE_SEND_, 0, 0, of, loan.first->item.address()};
            },
            [then = std::move(then)](int code, auto &) mutable {
                check(code);
                detail::call_for_effect(then);
            });
    }

  private:
    static std::optional<T> received(int code, detail::held<T> &item)
    {
        if (code == EPIPE)
            return std::nullopt;
        check(code);
        return item.take();
    }
    scope_channel *channel_;
};

template <typename F> auto on_case(scope_case which, F then)
{
    return detail::make_choice(
        which, [](scope_case &described) { return described; },
        [then = std::move(then)](int code, scope_case &) mutable {
            check(code);
            detail::call_for_effect(then);
        });
}
template <typename F> auto on_fd(int fd, short events, F then)
{
    return on_case(SCOPE_ON_FD(fd, events), std::move(then));
}
template <typename F> auto on_shutdown(F then)
{
    return on_case(SCOPE_ON_SHUTDOWN, std::move(then));
}

/* Lets exactly one case happen, and calls its function. Returns false if the timeout came first. */
template <typename... Choices> bool select(duration timeout, Choices... choices)
{
    (detail::prepare_case(choices.state, choices.state...), ...);
    const scope_case cases[] = {choices.describe(choices.state)...};
    int chosen, index = 0;
    int code = scope_select_among(&chosen, timeout.nanoseconds, cases, sizeof...(choices));
    ((index++ == chosen && !code ? detail::mark_sent(choices.state) : void()), ...);
    (detail::give_back(choices.state), ...);
    if (chosen < 0 && code != SCOPE_ETIMEDOUT)
        check(code);
    index = 0;
    ((index++ == chosen ? choices.finish(code, choices.state) : void()), ...);
    return chosen >= 0;
}

inline void sleep(duration span)
{
    check(scope_sleep(span.nanoseconds));
}

/* For std::lock_guard and std::unique_lock. lock() is cancellable, so it may throw. */
class mutex
{
  public:
    mutex() = default;
    mutex(const mutex &) = delete;
    void lock()
    {
        check(scope_mutex_lock(&c));
    }
    bool try_lock() noexcept
    {
        return scope_mutex_trylock(&c) == 0;
    }
    void unlock() noexcept
    {
        scope_mutex_unlock(&c);
    }

    scope_mutex c{};
};

class condition
{
  public:
    condition() = default;
    condition(const condition &) = delete;
    template <typename F> void wait(std::unique_lock<mutex> &lock, F is_met)
    {
        while (!is_met())
            check(scope_cond_wait(&c, &lock.mutex()->c));
    }
    void notify_one() noexcept
    {
        scope_cond_signal(&c);
    }
    void notify_all() noexcept
    {
        scope_cond_broadcast(&c);
    }

    scope_cond c{};
};

class semaphore
{
  public:
    explicit semaphore(size_t count) : c SCOPE_SEM(count)
    {
    }
    semaphore(const semaphore &) = delete;
    void acquire()
    {
        check(scope_sem_wait(&c));
    }
    bool try_acquire() noexcept
    {
        return scope_sem_trywait(&c) == 0;
    }
    void release() noexcept
    {
        scope_sem_post(&c);
    }

    scope_sem c;
};

/* Owns a descriptor. */
class fd
{
  public:
    /* Takes the result of a call such as socket(), and throws errno if that is -1. */
    explicit fd(int number) : number_(number)
    {
        if (number < 0)
            throw std::system_error(errno, std::generic_category());
    }
    fd(fd &&other) noexcept : number_(std::exchange(other.number_, -1))
    {
    }
    fd &operator=(fd &&other) noexcept
    {
        int taken = std::exchange(other.number_, -1);
        close();
        number_ = taken;
        return *this;
    }
    ~fd()
    {
        close();
    }
    void close() noexcept
    {
        scope_close(&number_);
    }
    int get() const noexcept
    {
        return number_;
    }

    /* 0 is the end of the file. */
    size_t read(void *buffer, size_t size) const
    {
        size_t count;
        check(scope_read(number_, buffer, size, &count));
        return count;
    }
    void write(std::string_view bytes) const
    {
        check(scope_write(number_, bytes.data(), bytes.size()));
    }
    fd accept() const
    {
        int connection;
        check(scope_accept(number_, &connection));
        return fd(connection);
    }
    void connect(const sockaddr *address, size_t size) const
    {
        check(scope_connect(number_, address, size));
    }

  private:
    int number_;
};

} // namespace scoped

#endif
