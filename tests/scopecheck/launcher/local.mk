# Tests of signals, descendants and statuses under the launcher.
LAUNCHER_FIXTURES = $(addprefix tests/scopecheck/launcher/, \
	parent signalled sleeper signalled.static signalled.thread threadless.static)
check_DATA += $(LAUNCHER_FIXTURES)
CLEANFILES += $(LAUNCHER_FIXTURES)
EXTRA_DIST += $(addprefix tests/scopecheck/launcher/fixtures/, \
	parent.c signalled.c sleeper.c threadless.c)

tests/scopecheck/launcher/%: tests/scopecheck/launcher/fixtures/%.c $(FIXTURE_INCLUDES)
	$(BUILD_FIXTURE)
tests/scopecheck/launcher/%.static: tests/scopecheck/launcher/fixtures/%.c $(FIXTURE_INCLUDES)
	$(BUILD_FIXTURE) -static
tests/scopecheck/launcher/%.thread: tests/scopecheck/launcher/fixtures/%.c $(FIXTURE_INCLUDES)
	$(BUILD_FIXTURE) -fsanitize=thread

check_PROGRAMS += tests/scopecheck/launcher/test_descendants
TESTS += tests/scopecheck/launcher/test_descendants
tests_scopecheck_launcher_test_descendants_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_launcher_test_descendants_LDADD = $(ATTACH_LIBS)

check_PROGRAMS += tests/scopecheck/launcher/test_signals
TESTS += tests/scopecheck/launcher/test_signals
tests_scopecheck_launcher_test_signals_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_launcher_test_signals_LDADD = $(ATTACH_LIBS)

check_PROGRAMS += tests/scopecheck/launcher/test_sleepers
TESTS += tests/scopecheck/launcher/test_sleepers
tests_scopecheck_launcher_test_sleepers_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_launcher_test_sleepers_LDADD = $(HARNESS_LIBS)
