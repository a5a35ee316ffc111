include tests/scopecheck/target/local.mk
include tests/scopecheck/report/local.mk
include tests/scopecheck/corpus/local.mk
include tests/scopecheck/fixtures/local.mk
include tests/scopecheck/scopes/local.mk
include tests/scopecheck/attach/local.mk
include tests/scopecheck/glibc/local.mk
include tests/scopecheck/confined/local.mk
include tests/scopecheck/shim/local.mk
include tests/scopecheck/launcher/local.mk
include tests/platforms/local.mk

check_PROGRAMS += tests/scopecheck/graphs/graphs
tests_scopecheck_graphs_graphs_CPPFLAGS = $(TEST_CPPFLAGS)
tests_scopecheck_graphs_graphs_SOURCES = tests/scopecheck/graphs/draw.c \
	tests/scopecheck/graphs/main.c tests/scopecheck/graphs/memory.c \
	tests/scopecheck/graphs/memory.h tests/scopecheck/graphs/plan.h tests/scopecheck/graphs/solve.c

# End-to-end tests, the slowest first.
check_PROGRAMS += tests/scopecheck/test_corpus
TESTS += tests/scopecheck/test_corpus
tests_scopecheck_test_corpus_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_corpus_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_real_programs
TESTS += tests/scopecheck/test_real_programs
tests_scopecheck_test_real_programs_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_real_programs_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_hangs
TESTS += tests/scopecheck/test_hangs
tests_scopecheck_test_hangs_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_hangs_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_graphs
TESTS += tests/scopecheck/test_graphs
tests_scopecheck_test_graphs_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_graphs_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_bad_input
TESTS += tests/scopecheck/test_bad_input
tests_scopecheck_test_bad_input_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_bad_input_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_children
TESTS += tests/scopecheck/test_children
tests_scopecheck_test_children_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_children_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_exits
TESTS += tests/scopecheck/test_exits
tests_scopecheck_test_exits_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_exits_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_heaps
TESTS += tests/scopecheck/test_heaps
tests_scopecheck_test_heaps_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_heaps_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_suppressions
TESTS += tests/scopecheck/test_suppressions
tests_scopecheck_test_suppressions_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_suppressions_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_threads
TESTS += tests/scopecheck/test_threads
tests_scopecheck_test_threads_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_threads_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_memory
TESTS += tests/scopecheck/test_memory
tests_scopecheck_test_memory_CPPFLAGS = $(HARNESS_CPPFLAGS) $(ANALYSER_CPPFLAGS)
tests_scopecheck_test_memory_LDADD = scopecheck/libanalyser.la $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_ordeals
TESTS += tests/scopecheck/test_ordeals
tests_scopecheck_test_ordeals_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_ordeals_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/test_proofs
TESTS += tests/scopecheck/test_proofs
tests_scopecheck_test_proofs_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_test_proofs_LDADD = $(HARNESS_LIBS)
