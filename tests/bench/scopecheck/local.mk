EXTRA_PROGRAMS += tests/bench/scopecheck/workloads tests/bench/scopecheck/inspect
BENCH_OURS += tests/bench/scopecheck/workloads tests/bench/scopecheck/inspect
tests_bench_scopecheck_inspect_SOURCES = tests/bench/scopecheck/inspect.c \
	tests/bench/scopecheck/scene.c tests/bench/scopecheck/scene.h \
	tests/bench/scopecheck/tree.c tests/bench/scopecheck/tree.h
tests_bench_scopecheck_inspect_CPPFLAGS = $(TEST_CPPFLAGS) $(GLIB_CFLAGS)
tests_bench_scopecheck_inspect_LDADD = $(GLIB_LIBS)

BENCH_PEERS += tests/bench/scopecheck/workloads-tsan tests/bench/scopecheck/lsan \
	tests/bench/scopecheck/goroutineleak
EXTRA_DIST += tests/bench/scopecheck/lsan.c tests/bench/scopecheck/goroutineleak.go

tests/bench/scopecheck/workloads-tsan: tests/bench/scopecheck/workloads.c
	$(AM_V_CCLD)$(COMPILE) -fsanitize=thread -o $@ $<
tests/bench/scopecheck/lsan: tests/bench/scopecheck/lsan.c tests/bench/scopecheck/tree.c
	$(AM_V_CCLD)$(COMPILE) -fsanitize=leak -o $@ $^
tests/bench/scopecheck/goroutineleak: tests/bench/scopecheck/goroutineleak.go
	$(AM_V_GEN)GOEXPERIMENT=goroutineleakprofile $(GO) build -o $@ $<
