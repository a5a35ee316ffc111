BENCH_ROWS += $(srcdir)/tests/bench/scopecheck/scale.ini
BENCH_SCENE_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/tests -I$(srcdir)/scopecheck/abi

EXTRA_PROGRAMS += tests/bench/scopecheck/workloads tests/bench/scopecheck/inspect \
	tests/bench/scopecheck/actor
BENCH_OURS += tests/bench/scopecheck/workloads tests/bench/scopecheck/inspect \
	tests/bench/scopecheck/actor tests/bench/scopecheck/actor-large
tests_bench_scopecheck_workloads_CPPFLAGS = $(BENCH_SCENE_CPPFLAGS)
tests_bench_scopecheck_inspect_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS)
tests_bench_scopecheck_inspect_LDADD = $(GLIB_LIBS)
tests_bench_scopecheck_actor_SOURCES = tests/bench/scopecheck/actor.c \
	tests/bench/scopecheck/scene.h tests/bench/scopecheck/sites.c tests/bench/scopecheck/sites.h \
	tests/bench/scopecheck/tree.c tests/bench/scopecheck/tree.h
tests_bench_scopecheck_actor_CPPFLAGS = $(BENCH_SCENE_CPPFLAGS)

# A million more functions, in a thousand units.
CLEANFILES += tests/bench/scopecheck/actor-large
tests/bench/scopecheck/actor-large: $(tests_bench_scopecheck_actor_OBJECTS)
	$(AM_V_CCLD)$(COMPILE) -o $@ $^ $$(yes $(filter %sites.o,$^) | head -n 1000)

BENCH_PEERS += tests/bench/scopecheck/workloads-tsan tests/bench/scopecheck/actor-tsan \
	tests/bench/scopecheck/lsan tests/bench/scopecheck/goroutineleak
EXTRA_DIST += tests/bench/scopecheck/lsan.c tests/bench/scopecheck/goroutineleak.go \
	tests/bench/scopecheck/huge.ini tests/bench/scopecheck/README.md

tests/bench/scopecheck/workloads-tsan: tests/bench/scopecheck/workloads.c
	$(AM_V_CCLD)$(COMPILE) $(BENCH_SCENE_CPPFLAGS) -fsanitize=thread -o $@ $<
tests/bench/scopecheck/actor-tsan: $(tests_bench_scopecheck_actor_SOURCES)
	$(AM_V_CCLD)$(COMPILE) $(BENCH_SCENE_CPPFLAGS) -fsanitize=thread -o $@ $(filter %.c,$^)
tests/bench/scopecheck/lsan: tests/bench/scopecheck/lsan.c tests/bench/scopecheck/tree.c
	$(AM_V_CCLD)$(COMPILE) $(BENCH_SCENE_CPPFLAGS) -fsanitize=leak -o $@ $^
tests/bench/scopecheck/goroutineleak: tests/bench/scopecheck/goroutineleak.go
	$(AM_V_GEN)GOEXPERIMENT=goroutineleakprofile $(GO) build -o $@ $<
