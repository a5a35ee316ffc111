SCOPES_TESTS = tests/scopecheck/scopes/test_recipes tests/scopecheck/scopes/test_regions \
	tests/scopecheck/scopes/test_calls tests/scopecheck/scopes/test_libscope \
	tests/scopecheck/scopes/test_libscope_suite
check_PROGRAMS += $(SCOPES_TESTS)
TESTS += $(SCOPES_TESTS)
tests_scopecheck_scopes_test_recipes_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_scopes_test_recipes_LDADD = $(HARNESS_LIBS)
tests_scopecheck_scopes_test_regions_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_scopes_test_regions_LDADD = $(HARNESS_LIBS)
tests_scopecheck_scopes_test_calls_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_scopes_test_calls_LDADD = $(HARNESS_LIBS)
tests_scopecheck_scopes_test_libscope_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_scopes_test_libscope_LDADD = $(HARNESS_LIBS)
tests_scopecheck_scopes_test_libscope_suite_CPPFLAGS = $(HARNESS_CPPFLAGS) \
	-DLIBSCOPE_TESTS='"$(strip $(LIBSCOPE_TESTS))"'
tests_scopecheck_scopes_test_libscope_suite_LDADD = $(HARNESS_LIBS)

# The programs that those run, built as the fixtures are.
SCOPES_FIXTURES = $(addprefix tests/scopecheck/scopes/programs/, \
	busy calls late raw_threads regions suite tasks tasks-static)
check_DATA += $(SCOPES_FIXTURES)
CLEANFILES += $(SCOPES_FIXTURES)
EXTRA_DIST += tests/scopecheck/scopes/twins.h tests/scopecheck/scopes/programs/.clang-tidy \
	$(wildcard $(srcdir)/tests/scopecheck/scopes/programs/*.[ch])

LINK_SHIM = -Lscopecheck/.libs -Wl,-rpath,$(abs_builddir)/scopecheck/.libs -lscopecheck
LINK_LIBSCOPE = -Llibscope/.libs -Wl,-rpath,$(abs_builddir)/libscope/.libs -lscope
WITH_LIBSCOPE = $(LIBSCOPE_CPPFLAGS) -Wno-unused-parameter
scopes_flags_busy = $(scopes_flags_raw_threads)
scopes_flags_raw_threads = $(WITH_LIBSCOPE) $(LINK_LIBSCOPE) $(LINK_SHIM)
scopes_flags_tasks = $(WITH_LIBSCOPE) $(LINK_LIBSCOPE)
scopes_flags_regions = $(LINK_SHIM)
scopes_flags_suite = $(LINK_SHIM) $(CHECK_CFLAGS) $(CHECK_LIBS)

tests/scopecheck/scopes/programs/%: tests/scopecheck/scopes/programs/%.c $(FIXTURE_INCLUDES) \
		tests/scopecheck/scopes/programs/twins.h scopecheck/abi/scopecheck.h \
		libscope/include/scope.h | scopecheck/libscopecheck.la $(LIBSCOPE_LIBS)
	$(BUILD_FIXTURE) -I$(srcdir)/scopecheck/abi $(scopes_flags_$*)

# From the objects, because the archive is optional.
tests/scopecheck/scopes/programs/tasks-static: tests/scopecheck/scopes/programs/tasks.c \
		tests/scopecheck/scopes/programs/tasks $(LIBSCOPE_LIBS)
	$(BUILD_FIXTURE) $(WITH_LIBSCOPE) $(LIBSCOPE_OBJECT_FILES)
LIBSCOPE_OBJECT_FILES = $(libscope_libscope_la_OBJECTS:libscope/%.lo=libscope/.libs/%.o)
