TARGET_TEST_CPPFLAGS = $(TEST_CPPFLAGS) $(ANALYSER_CPPFLAGS)
TARGET_TEST_LIBS = tests/scopecheck/target/libsubject.la scopecheck/libanalyser.la $(TEST_LIBS)

# The tests compile these themselves, in many ways.
EXTRA_DIST += tests/scopecheck/target/subjects/names.cc
EXTRA_DIST += tests/scopecheck/target/subjects/names.rs
EXTRA_DIST += tests/scopecheck/target/subjects/plugin.c
EXTRA_DIST += tests/scopecheck/target/subjects/stops.c

check_LTLIBRARIES += tests/scopecheck/target/libsubject.la
tests_scopecheck_target_libsubject_la_SOURCES = \
	tests/scopecheck/target/subject.c tests/scopecheck/target/subject.h
tests_scopecheck_target_libsubject_la_CPPFLAGS = $(TARGET_TEST_CPPFLAGS)

check_PROGRAMS += tests/scopecheck/target/modules
TESTS += tests/scopecheck/target/modules
tests_scopecheck_target_modules_CPPFLAGS = $(TARGET_TEST_CPPFLAGS)
tests_scopecheck_target_modules_LDADD = $(TARGET_TEST_LIBS)

check_PROGRAMS += tests/scopecheck/target/unwind
TESTS += tests/scopecheck/target/unwind
tests_scopecheck_target_unwind_CPPFLAGS = $(TARGET_TEST_CPPFLAGS)
tests_scopecheck_target_unwind_LDADD = $(TARGET_TEST_LIBS)

check_PROGRAMS += tests/scopecheck/target/symbols
TESTS += tests/scopecheck/target/symbols
tests_scopecheck_target_symbols_CPPFLAGS = $(TARGET_TEST_CPPFLAGS)
tests_scopecheck_target_symbols_LDADD = $(TARGET_TEST_LIBS)

check_PROGRAMS += tests/scopecheck/target/core
TESTS += tests/scopecheck/target/core
tests_scopecheck_target_core_CPPFLAGS = $(TARGET_TEST_CPPFLAGS)
tests_scopecheck_target_core_LDADD = $(TARGET_TEST_LIBS)
