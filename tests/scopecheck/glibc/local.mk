# Tests of glibc's layouts, and of pointers that are kept in disguise.
check_PROGRAMS += tests/scopecheck/glibc/test_layouts
TESTS += tests/scopecheck/glibc/test_layouts
tests_scopecheck_glibc_test_layouts_CPPFLAGS = $(HARNESS_CPPFLAGS) $(ANALYSER_CPPFLAGS)
tests_scopecheck_glibc_test_layouts_LDADD = scopecheck/libanalyser.la $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/glibc/test_disguises
TESTS += tests/scopecheck/glibc/test_disguises
tests_scopecheck_glibc_test_disguises_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_glibc_test_disguises_LDADD = $(HARNESS_LIBS)

GLIBC_FIXTURES = $(addprefix tests/scopecheck/glibc/,allocations hidden handles.so)
check_DATA += $(GLIBC_FIXTURES)
CLEANFILES += $(GLIBC_FIXTURES)
EXTRA_DIST += $(addprefix tests/scopecheck/glibc/,allocations.c hidden.c handles.c)

tests/scopecheck/glibc/allocations tests/scopecheck/glibc/hidden: %: %.c $(FIXTURE_INCLUDES)
	$(BUILD_FIXTURE) -U_FORTIFY_SOURCE
tests/scopecheck/glibc/handles.so: tests/scopecheck/glibc/handles.c $(FIXTURE_INCLUDES)
	$(BUILD_FIXTURE) -shared -fPIC
