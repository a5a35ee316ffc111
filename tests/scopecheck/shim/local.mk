# Tests of what the shim must leave as it is.

check_PROGRAMS += tests/scopecheck/shim/test_foreign
TESTS += tests/scopecheck/shim/test_foreign
tests_scopecheck_shim_test_foreign_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_shim_test_foreign_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/shim/test_imports
TESTS += tests/scopecheck/shim/test_imports
tests_scopecheck_shim_test_imports_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_shim_test_imports_LDADD = $(HARNESS_LIBS)
