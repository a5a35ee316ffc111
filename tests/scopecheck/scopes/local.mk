SCOPES_TESTS = tests/scopecheck/scopes/test_recipes tests/scopecheck/scopes/test_regions \
	tests/scopecheck/scopes/test_calls
check_PROGRAMS += $(SCOPES_TESTS)
TESTS += $(SCOPES_TESTS)
tests_scopecheck_scopes_test_recipes_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_scopes_test_recipes_LDADD = $(HARNESS_LIBS)
tests_scopecheck_scopes_test_regions_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_scopes_test_regions_LDADD = $(HARNESS_LIBS)
tests_scopecheck_scopes_test_calls_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_scopes_test_calls_LDADD = $(HARNESS_LIBS)

# The programs that those run, built as the fixtures are.
SCOPES_FIXTURES = $(addprefix tests/scopecheck/scopes/programs/,calls late regions suite)
check_DATA += $(SCOPES_FIXTURES)
CLEANFILES += $(SCOPES_FIXTURES)
EXTRA_DIST += tests/scopecheck/scopes/twins.h \
	$(wildcard $(srcdir)/tests/scopecheck/scopes/programs/*.[ch])

LINK_SHIM = -Lscopecheck/.libs -Wl,-rpath,$(abs_builddir)/scopecheck/.libs -lscopecheck
scopes_flags_regions = $(LINK_SHIM)
scopes_flags_suite = $(LINK_SHIM) $(CHECK_CFLAGS) $(CHECK_LIBS)

tests/scopecheck/scopes/programs/%: tests/scopecheck/scopes/programs/%.c $(FIXTURE_INCLUDES) \
		tests/scopecheck/scopes/programs/twins.h scopecheck/scopecheck.h \
		| scopecheck/libscopecheck.la
	$(BUILD_FIXTURE) -I$(srcdir)/scopecheck $(scopes_flags_$*)
