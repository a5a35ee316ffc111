# Tests of checks in containers and sandboxes, where some looks are refused.
CONFINED_FIXTURES = $(addprefix tests/scopecheck/confined/fixtures/, confine.so hideouts)
check_DATA += $(CONFINED_FIXTURES)
CLEANFILES += $(CONFINED_FIXTURES)
EXTRA_DIST += $(wildcard $(srcdir)/tests/scopecheck/confined/fixtures/*.c)

tests/scopecheck/confined/fixtures/%: tests/scopecheck/confined/fixtures/%.c $(FIXTURE_INCLUDES)
	$(BUILD_FIXTURE)
tests/scopecheck/confined/fixtures/%.so: tests/scopecheck/confined/fixtures/%.c $(FIXTURE_INCLUDES)
	$(BUILD_FIXTURE) -shared -fPIC

check_PROGRAMS += tests/scopecheck/confined/test_confined
TESTS += tests/scopecheck/confined/test_confined
tests_scopecheck_confined_test_confined_CPPFLAGS = $(HARNESS_CPPFLAGS) $(ANALYSER_CPPFLAGS)
tests_scopecheck_confined_test_confined_LDADD = scopecheck/libanalyser.la $(HARNESS_LIBS)
