# Tests of what the shim must leave as it is.

check_PROGRAMS += tests/scopecheck/shim/test_foreign
TESTS += tests/scopecheck/shim/test_foreign
tests_scopecheck_shim_test_foreign_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_shim_test_foreign_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/shim/test_imports
TESTS += tests/scopecheck/shim/test_imports
tests_scopecheck_shim_test_imports_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_shim_test_imports_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/shim/test_records
TESTS += tests/scopecheck/shim/test_records
tests_scopecheck_shim_test_records_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_shim_test_records_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/shim/test_unload
TESTS += tests/scopecheck/shim/test_unload
tests_scopecheck_shim_test_unload_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_shim_test_unload_LDADD = $(HARNESS_LIBS)

check_PROGRAMS += tests/scopecheck/shim/test_alone
TESTS += tests/scopecheck/shim/test_alone
tests_scopecheck_shim_test_alone_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_shim_test_alone_LDADD = $(HARNESS_LIBS)
