/* scope.hpp. */
#include <scope.hpp>

#include <check.h>
#include <stdexcept>
#include <string>
#include <unistd.h>
#include <vector>

extern "C" {
#include "support/suite.h"
}

using namespace std::chrono_literals;

/* Can only be moved, and counts how many own something. */
static std::atomic<int> alive;

struct release {
    void operator()(int *number) const
    {
        alive--;
        delete number;
    }
};
using token = std::unique_ptr<int, release>;

static token make_token(int number)
{
    alive++;
    return token(new int(number));
}

static void expect_none_alive()
{
    ck_assert_int_eq(alive, 0);
}

struct own_failure {
    int detail;
};

template <typename Exception, typename F> static Exception thrown_by(F action)
{
    try {
        action();
    } catch (const Exception &thrown) {
        return thrown;
    }
    ck_abort_msg("nothing was thrown");
    abort();
}

START_TEST(a_task_owns_its_captures_whether_or_not_it_runs)
{
    std::atomic<int> sum = 0;
    scoped::run([&](scoped::spawner tasks) {
        tasks.go([&sum, owned = make_token(1)] { sum += *owned; });
        tasks.go([&sum](scoped::spawner same) { same.go([&sum] { sum += 2; }); });
    }); /* NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the library has the captures */
    ck_assert_int_eq(sum, 3);
    auto skipped = thrown_by<scoped::error>([] {
        scoped::group tasks;
        tasks.cancel();
        tasks.go([owned = make_token(1)] { abort(); });
    });
    ck_assert(skipped.cancelled());
}

START_TEST(an_exception_crosses_nested_joins_and_beats_the_cancellation_that_it_causes)
{
    auto fail_inside = [] {
        scoped::group inner;
        inner.go([] { throw own_failure{7}; });
    };
    auto failure = thrown_by<own_failure>([&] {
        scoped::run([&](scoped::spawner tasks) {
            tasks.go(fail_inside);
            scoped::sleep(scoped::forever);
        });
    });
    ck_assert_int_eq(failure.detail, 7);
}

static void fail_twice()
{
    scoped::group tasks(scoped::options().policy(SCOPE_SUPERVISE).max_concurrency(1));
    tasks.go([] { throw own_failure{1}; });
    tasks.go([] { throw own_failure{2}; });
}

START_TEST(an_exception_carries_its_whole_aggregate_through_outer_scopes)
{
    auto first = thrown_by<own_failure>([&] {
        scoped::run([&](scoped::spawner tasks) {
            if (_i == 0) {
                tasks.go(fail_twice);
            } else if (_i == 1) {
                scoped::within(1000s, fail_twice);
            } else if (_i == 2) {
                scoped::parallel_for(1, [](size_t) { fail_twice(); });
            } else {
                scoped::group unwound;
                unwound.go([] { scoped::sleep(scoped::forever); });
                fail_twice();
            }
        });
    });
    ck_assert_int_eq(first.detail, 1);
    const scope_error *all = scope_last_error();
    ck_assert_uint_eq(all->count, 2);
    auto second = thrown_by<own_failure>(
        [&] { std::rethrow_exception(scoped::exception_of(all->errors[1])); });
    ck_assert_int_eq(second.detail, 2);
}

START_TEST(an_awaited_exception_is_listed_once_and_a_new_one_is_not_taken_for_it)
{
    thrown_by<own_failure>([&] {
        scoped::run([&](scoped::spawner tasks) {
            try {
                tasks.async([] { throw own_failure{1}; }).get();
            } catch (const own_failure &) {
                if (_i)
                    throw own_failure{2};
                throw;
            }
        });
    });
    ck_assert_uint_eq(scope_last_error()->count, _i ? 2 : 0);
}

START_TEST(a_c_caller_sees_an_exception_s_message_and_site)
{
    int code, line = 0;
    SCOPE_BLOCK (s, &code, NULL) {
        line = __LINE__ + 1;
        scoped::spawner(s).go([] { throw std::runtime_error("no luck"); });
    }
    ck_assert_int_eq(code, SCOPE_EFAILED);
    ck_assert_str_eq(scope_last_error()->message, "no luck");
    ck_assert(scope_last_error()->site == __FILE__ ":" + std::to_string(line));
}

START_TEST(an_exception_that_leaves_a_group_cancels_and_joins_it)
{
    thrown_by<own_failure>([] {
        scoped::group tasks;
        tasks.go([owned = make_token(1)] { scoped::sleep(scoped::forever); });
        throw own_failure{};
    });
}

/* Two futures fail, in order, and the code in the group waits for the later one. */
template <typename F> static void await_second_failure(F give_up)
{
    scoped::group tasks(scoped::options().policy(SCOPE_AGGREGATE));
    auto second = tasks.async([=] {
        scope_sleep(SCOPE_FOREVER);
        give_up(2);
    });
    tasks.go([=] { give_up(1); });
    second.get();
}

static void fail_with_own(int detail)
{
    throw own_failure{detail};
}

static void fail_with_code(int code)
{
    scoped::check(scope_fail(code, "no luck"));
}

static void wait_beside_a_failure()
{
    scoped::group tasks;
    tasks.go([] { throw std::runtime_error("no luck"); });
    scoped::group inner;
    inner.go([] { scoped::sleep(scoped::forever); });
    scoped::sleep(scoped::forever);
}

START_TEST(an_exception_that_is_caught_outside_a_group_does_not_fail_the_scope_around_it)
{
    scoped::run([] {
        auto awaited = thrown_by<own_failure>([] {
            scoped::group tasks(scoped::options().policy(SCOPE_SUPERVISE));
            tasks.async([] { fail_with_own(7); }).get();
        });
        ck_assert_int_eq(awaited.detail, 7);
        auto late = thrown_by<scoped::error>([] {
            scoped::group tasks(scoped::options().timeout(1ms));
            scoped::sleep(scoped::forever);
        });
        ck_assert(late.timed_out() && !late.cancelled());
        ck_assert_str_eq(thrown_by<scoped::error>(wait_beside_a_failure).what(), "no luck");
        ck_assert_int_eq(thrown_by<own_failure>([] { await_second_failure(fail_with_own); }).detail,
                         2);
        ck_assert_uint_eq(scope_last_error()->count, 2);
    });
}

START_TEST(an_exception_that_leaves_a_group_carries_all_its_failures_further)
{
    thrown_by<std::runtime_error>([] { scoped::run(wait_beside_a_failure); });
    thrown_by<own_failure>([] { scoped::run([] { await_second_failure(fail_with_own); }); });
    ck_assert_uint_eq(scope_last_error()->count, 2);
    thrown_by<scoped::error>([] { scoped::run([] { await_second_failure(fail_with_code); }); });
    ck_assert(scope_error_find(scope_last_error(), 1) && scope_error_find(scope_last_error(), 2));
}

START_TEST(a_group_s_failure_that_the_exception_does_not_carry_is_passed_up)
{
    auto throw_another = [&] {
        scoped::group tasks(
            scoped::options().policy(_i ? SCOPE_SUPERVISE : SCOPE_FAIL_FAST).max_concurrency(1));
        tasks.go([] { fail_with_own(1); });
        if (_i)
            tasks.async([] { throw std::logic_error("awaited"); }).get();
        try {
            scoped::sleep(scoped::forever);
        } catch (const scoped::error &) {
            throw std::logic_error("unrelated");
        }
    };
    thrown_by<own_failure>(
        [&] { scoped::run([&] { thrown_by<std::logic_error>(throw_another); }); });
}

START_TEST(a_failure_that_was_passed_up_to_a_group_is_passed_up_again)
{
    auto serve = [&](scoped::spawner server) {
        scoped::group outer;
        if (_i == 0) {
            scope_nest([](struct scope *, void *) { return EIO; }, nullptr, nullptr);
            throw own_failure{};
        }
        scoped::group middle, inner;
        server.shutdown(scoped::forever);
        inner.go([] { fail_with_code(EIO); });
        thrown_by<scoped::error>([] { scoped::sleep(scoped::forever); });
        if (_i == 1)
            throw own_failure{};
        scoped::check(SCOPE_ESHUTDOWN);
    };
    ck_assert_int_eq(thrown_by<scoped::error>([&] { scoped::run(serve); }).code(), EIO);
}

START_TEST(an_exception_carries_a_failure_through_each_group_that_has_it)
{
    scoped::run([] {
        thrown_by<own_failure>([] {
            scoped::group outer;
            auto failing = outer.async([] { fail_with_own(1); });
            scoped::group inner(scoped::options().shield());
            inner.async([&] { failing.get(); }).get();
        });
    });
}

START_TEST(a_future_moves_its_value_or_throws_and_an_unread_one_is_destroyed)
{
    thrown_by<own_failure>([] {
        scoped::group tasks(scoped::options().policy(SCOPE_SUPERVISE));
        auto read = tasks.async([] { return make_token(5); });
        [[maybe_unused]] auto unread = tasks.async([] { return make_token(6); });
        auto failing = tasks.async([] { throw own_failure{}; });
        ck_assert_int_eq(*read.get(), 5);
        ck_assert_int_eq(thrown_by<scoped::error>([&] { read.get(); }).code(), EINVAL);
        thrown_by<own_failure>([&] { failing.get(); });
        ck_assert_int_eq(tasks.async([] { return 8; }).get(), 8);
    });
}

START_TEST(futures_can_be_read_after_their_scope)
{
    enum { COUNT = 100 };
    std::vector<scoped::future<token>> futures;
    scoped::run([&](scoped::spawner tasks) {
        for (int i = 0; i < COUNT; i++)
            futures.push_back(tasks.async([i] { return make_token(i); }));
    });
    ck_assert_int_eq(alive, COUNT);
    futures[0].cancel();
    for (int i = 0; i < COUNT / 2; i++)
        ck_assert_int_eq(*futures[i].get(), i);
    ck_assert(scoped::select(
        0s, futures.back().on_ready([](token last) { ck_assert_int_eq(*last, COUNT - 1); })));
}

START_TEST(a_foreign_code_is_not_taken_for_a_failure_that_was_handled)
{
    auto failure = thrown_by<scoped::error>([&] {
        scoped::run([&] {
            if (_i)
                thrown_by<own_failure>([] { scoped::run([] { throw own_failure{}; }); });
            else
                scope_fail(ENOENT, "dealt with");
            scoped::check(EINVAL);
        });
    });
    ck_assert_int_eq(failure.code(), EINVAL);
    ck_assert_str_eq(failure.what(), scope_strerror(EINVAL));
}

START_TEST(assigning_to_a_descriptor_closes_it)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    scoped::fd reader(ends[0]), writer(ends[1]), other(dup(STDERR_FILENO));
    writer = std::move(other);
    ck_assert(scoped::select(0s, scoped::on_fd(reader.get(), POLLIN, [] {})));
}

START_TEST(a_channel_moves_items_and_loses_none)
{
    scoped::group tasks;
    scoped::channel<token> items(tasks, 2);
    items.send(make_token(1));
    ck_assert(items.try_send(make_token(2)));
    token refused = make_token(3);
    ck_assert(!items.try_send(std::move(refused)));
    ck_assert(!scoped::select(0s, items.on_send(refused, abort)));
    ck_assert_int_eq(*refused, 3);
    ck_assert_int_eq(**items.receive(), 1);
    ck_assert(scoped::select(0s, items.on_send(refused, [] {})) && !refused);
    items.close();
    ck_assert_int_eq(**items.try_receive(), 2);
    ck_assert_int_eq(thrown_by<scoped::error>([&] { items.send(make_token(4)); }).code(), EPIPE);
}

START_TEST(a_send_that_fails_leaves_the_value_with_the_caller)
{
    scoped::group tasks;
    scoped::channel<token> items(tasks, 0);
    token value = make_token(1);
    auto send = [&] { items.send(std::move(value)); };
    ck_assert(thrown_by<scoped::error>([&] { scoped::within(1ms, send); }).timed_out() && value);
    items.close();
    ck_assert_int_eq(thrown_by<scoped::error>(send).code(), EPIPE);
    ck_assert(value && *value == 1);
}

START_TEST(a_send_copies_an_lvalue_and_needs_no_assignment)
{
    using entry = std::pair<const std::string, int>;
    scoped::group tasks;
    scoped::channel<entry> entries(tasks, 2);
    entry first{"first", 1};
    entries.send(first);
    entries.send({"second", 2});
    ck_assert(entries.receive() == first && entries.receive() == entry("second", 2));
}

START_TEST(one_value_can_be_offered_to_several_channels)
{
    scoped::group tasks;
    scoped::channel<token> left(tasks, _i == 0), right(tasks, _i == 1);
    token value = make_token(7);
    bool sent = scoped::select(0s, left.on_send(value, [] {}), right.on_send(value, [] {}));
    ck_assert(sent == (_i < 2) && sent == !value);
    if (sent)
        value = *(_i ? right : left).receive();
    ck_assert(value && *value == 7);
}

START_TEST(an_unsent_value_is_back_before_another_case_s_function_runs)
{
    scoped::group tasks;
    scoped::channel<token> full(tasks, 0), newer(tasks, 1);
    newer.send(make_token(2));
    token value = make_token(1);
    scoped::select(0s, full.on_send(value, abort), newer.on_receive([&](auto received) {
        ck_assert(value && *value == 1);
        value = std::move(*received);
    }));
    ck_assert_int_eq(*value, 2);
}

START_TEST(select_calls_the_function_of_the_one_case_that_happened)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    scoped::fd reader(ends[0]), writer(ends[1]);
    scoped::group tasks;
    scoped::channel<std::string> words(tasks, 0);
    scoped::semaphore due(0);
    auto future = tasks.async([&] {
        words.send("word ");
        due.acquire();
        return std::string("value ");
    });
    std::string seen;
    auto word = [&](auto text) {
        seen += text.value();
        due.release();
    };
    for (int i = 0; i < 2; i++)
        scoped::select(scoped::forever, words.on_receive(word), scoped::on_shutdown(abort),
                       future.on_ready([&](const std::string &value) { seen += value; }));
    writer.write("x");
    scoped::select(1000s, scoped::on_fd(reader.get(), POLLIN, [&] { seen += "byte"; }));
    ck_assert_str_eq(seen.c_str(), "word value byte");
}

START_TEST(a_timeout_unwinds_a_condition_wait_and_unlocks)
{
    scoped::mutex mutex;
    scoped::condition never;
    auto wait = [&] {
        std::unique_lock lock(mutex);
        never.wait(lock, [] { return false; });
    };
    ck_assert(thrown_by<scoped::error>([&] { scoped::within(1.5ms, wait); }).timed_out());
    auto passed = scoped::options().deadline(std::chrono::steady_clock::now());
    ck_assert(thrown_by<scoped::error>([&] { scoped::run(passed, wait); }).timed_out());
    ck_assert(scoped::within(std::chrono::hours::max(), [&] { return mutex.try_lock(); }));
}

START_TEST(a_loop_inherits_values_and_throws_what_its_body_threw)
{
    static scoped::key<size_t> bad_index;
    size_t index = 700;
    auto body = [](size_t i) {
        if (i == *bad_index.get())
            throw own_failure{static_cast<int>(i)};
    };
    auto loop = [&] { scoped::parallel_for(1000, body, bad_index.bind(index)); };
    ck_assert_int_eq(thrown_by<own_failure>(loop).detail, 700);
}

START_TEST(a_group_that_a_shutdown_unwinds_leaves_its_tasks_their_grace)
{
    bool served = false;
    scoped::run([&](scoped::spawner server) {
        scoped::group connections;
        connections.go([&] {
            scoped::sleep(50ms);
            served = true;
        });
        server.shutdown(scoped::forever);
        scoped::fd(dup(STDERR_FILENO)).accept();
    });
    ck_assert(served);
}

START_TEST(a_shutdown_passes_through_a_timeout_and_through_a_scope_that_owes_a_value)
{
    scoped::fd listener(dup(STDERR_FILENO));
    auto accept = [&] { return listener.accept(); };
    bool served = false;
    scoped::run([&](scoped::spawner server) {
        server.go([&] {
            scoped::sleep(10ms);
            served = true;
        });
        server.shutdown(scoped::forever);
        scoped::within(1000s, [] {});
        if (_i == 0)
            scoped::within(1000s, [&] { accept(); });
        else
            (void)(_i == 1 ? scoped::within(1000s, accept) : scoped::run(accept));
        ck_abort_msg("the shutdown was taken for a connection");
    });
    ck_assert(served);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, nullptr, expect_none_alive);
    tcase_add_test(tests, a_task_owns_its_captures_whether_or_not_it_runs);
    tcase_add_test(tests,
                   an_exception_crosses_nested_joins_and_beats_the_cancellation_that_it_causes);
    tcase_add_loop_test(tests, an_exception_carries_its_whole_aggregate_through_outer_scopes, 0, 4);
    tcase_add_loop_test(
        tests, an_awaited_exception_is_listed_once_and_a_new_one_is_not_taken_for_it, 0, 2);
    tcase_add_test(tests, a_c_caller_sees_an_exception_s_message_and_site);
    tcase_add_test(tests, an_exception_that_leaves_a_group_cancels_and_joins_it);
    tcase_add_test(tests,
                   an_exception_that_is_caught_outside_a_group_does_not_fail_the_scope_around_it);
    tcase_add_test(tests, an_exception_that_leaves_a_group_carries_all_its_failures_further);
    tcase_add_loop_test(tests, a_group_s_failure_that_the_exception_does_not_carry_is_passed_up, 0,
                        2);
    tcase_add_loop_test(tests, a_failure_that_was_passed_up_to_a_group_is_passed_up_again, 0, 3);
    tcase_add_test(tests, an_exception_carries_a_failure_through_each_group_that_has_it);
    tcase_add_test(tests, a_group_that_a_shutdown_unwinds_leaves_its_tasks_their_grace);
    tcase_add_loop_test(
        tests, a_shutdown_passes_through_a_timeout_and_through_a_scope_that_owes_a_value, 0, 3);
    tcase_add_test(tests, a_future_moves_its_value_or_throws_and_an_unread_one_is_destroyed);
    tcase_add_test(tests, futures_can_be_read_after_their_scope);
    tcase_add_loop_test(tests, a_foreign_code_is_not_taken_for_a_failure_that_was_handled, 0, 2);
    tcase_add_test(tests, assigning_to_a_descriptor_closes_it);
    tcase_add_test(tests, a_channel_moves_items_and_loses_none);
    tcase_add_test(tests, a_send_that_fails_leaves_the_value_with_the_caller);
    tcase_add_test(tests, a_send_copies_an_lvalue_and_needs_no_assignment);
    tcase_add_loop_test(tests, one_value_can_be_offered_to_several_channels, 0, 3);
    tcase_add_test(tests, an_unsent_value_is_back_before_another_case_s_function_runs);
    tcase_add_test(tests, select_calls_the_function_of_the_one_case_that_happened);
    tcase_add_test(tests, a_timeout_unwinds_a_condition_wait_and_unlocks);
    tcase_add_test(tests, a_loop_inherits_values_and_throws_what_its_body_threw);
}
