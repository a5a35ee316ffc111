SCOPECHECK_TESTS += \
	tests/scopecheck/monitor/test_children \
	tests/scopecheck/monitor/test_descendants \
	tests/scopecheck/monitor/test_every \
	tests/scopecheck/monitor/test_glances \
	tests/scopecheck/monitor/test_hanging_up \
	tests/scopecheck/monitor/test_hangs \
	tests/scopecheck/monitor/test_launcher \
	tests/scopecheck/monitor/test_long_watch \
	tests/scopecheck/monitor/test_relay \
	tests/scopecheck/monitor/test_signals \
	tests/scopecheck/monitor/test_sleepers \
	tests/scopecheck/monitor/test_terminal

FIXTURES += healthy healthy.unoptimised hung_up_on relayed
FIXTURES += churn guest.so hangs jobs parent signalled signalled.static signalled.thread \
	lock_heir sleeper threadless.static without_ptrace
FIXTURES += bypass bypass.so pidfd_spawn.so
fixture_flags_churn = $(LINK_LIBSCOPE)
