# Tests of --pid, --core, --every and the launcher, and the programs that they run.
ATTACH_FIXTURES = $(addprefix tests/scopecheck/attach/fixtures/, \
	calls churn closed guest.so hold.so jobs ledger_v1.so noise ring services streams without_ptrace)
check_DATA += $(ATTACH_FIXTURES)
CLEANFILES += $(ATTACH_FIXTURES)
EXTRA_DIST += $(wildcard $(srcdir)/tests/scopecheck/attach/fixtures/*.[ch])

ATTACH_INCLUDES = $(FIXTURE_INCLUDES) tests/scopecheck/attach/fixtures/patient.h
tests/scopecheck/attach/fixtures/%: tests/scopecheck/attach/fixtures/%.c $(ATTACH_INCLUDES)
	$(BUILD_FIXTURE) $(fixture_flags_$*)
tests/scopecheck/attach/fixtures/%.so: tests/scopecheck/attach/fixtures/%.c $(ATTACH_INCLUDES)
	$(BUILD_FIXTURE) -shared -fPIC $(fixture_flags_$*)
tests/scopecheck/attach/fixtures/jobs: scopecheck/abi/channel.h
tests/scopecheck/attach/fixtures/churn: libscope/libscope.la
fixture_flags_churn = $(WITH_LIBSCOPE) $(LINK_LIBSCOPE)
fixture_flags_jobs = -I$(srcdir)/scopecheck
fixture_flags_ledger_v1 = -Wl,-soname,libscopecheck.so.0

check_LTLIBRARIES += tests/scopecheck/attach/libtarget.la
tests_scopecheck_attach_libtarget_la_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_attach_libtarget_la_SOURCES = tests/scopecheck/attach/target.c \
	tests/scopecheck/attach/target.h
ATTACH_LIBS = tests/scopecheck/attach/libtarget.la $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/attach/test_held_corpus
TESTS += tests/scopecheck/attach/test_held_corpus
tests_scopecheck_attach_test_held_corpus_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_attach_test_held_corpus_LDADD = $(ATTACH_LIBS)

check_PROGRAMS += tests/scopecheck/attach/test_undisturbed
TESTS += tests/scopecheck/attach/test_undisturbed
tests_scopecheck_attach_test_undisturbed_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_attach_test_undisturbed_LDADD = $(ATTACH_LIBS)

check_PROGRAMS += tests/scopecheck/attach/test_attach
TESTS += tests/scopecheck/attach/test_attach
tests_scopecheck_attach_test_attach_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_attach_test_attach_LDADD = $(ATTACH_LIBS)

check_PROGRAMS += tests/scopecheck/attach/test_every
TESTS += tests/scopecheck/attach/test_every
tests_scopecheck_attach_test_every_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_attach_test_every_LDADD = $(ATTACH_LIBS)

check_PROGRAMS += tests/scopecheck/attach/test_launcher
TESTS += tests/scopecheck/attach/test_launcher
tests_scopecheck_attach_test_launcher_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_attach_test_launcher_LDADD = $(ATTACH_LIBS)

check_PROGRAMS += tests/scopecheck/attach/test_terminal
TESTS += tests/scopecheck/attach/test_terminal
tests_scopecheck_attach_test_terminal_CPPFLAGS = $(HARNESS_CPPFLAGS) $(ANALYSER_CPPFLAGS)
tests_scopecheck_attach_test_terminal_LDADD = scopecheck/libanalyser.la $(ATTACH_LIBS)

check_PROGRAMS += tests/scopecheck/attach/test_census
TESTS += tests/scopecheck/attach/test_census
tests_scopecheck_attach_test_census_CPPFLAGS = $(HARNESS_CPPFLAGS) $(ANALYSER_CPPFLAGS)
tests_scopecheck_attach_test_census_LDADD = scopecheck/libanalyser.la $(ATTACH_LIBS)

check_PROGRAMS += tests/scopecheck/attach/test_long_watch
TESTS += tests/scopecheck/attach/test_long_watch
tests_scopecheck_attach_test_long_watch_CPPFLAGS = $(HARNESS_CPPFLAGS) $(ANALYSER_CPPFLAGS)
tests_scopecheck_attach_test_long_watch_LDADD = scopecheck/libanalyser.la $(ATTACH_LIBS)
