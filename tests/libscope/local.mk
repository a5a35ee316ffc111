LIBSCOPE_TESTS = \
	tests/libscope/cancellation tests/libscope/channels tests/libscope/cpu_quota \
	tests/libscope/errors tests/libscope/faults tests/libscope/futures tests/libscope/joins \
	tests/libscope/lost_errors tests/libscope/lost_work tests/libscope/policies \
	tests/libscope/process tests/libscope/property tests/libscope/scheduler \
	tests/libscope/scopes tests/libscope/settings tests/libscope/tasks tests/libscope/unload
check_PROGRAMS += $(LIBSCOPE_TESTS)
TESTS += $(LIBSCOPE_TESTS) tests/libscope/examples.sh tests/libscope/interface.sh
EXTRA_DIST += tests/libscope/examples.sh tests/libscope/interface.sh tests/libscope/every_macro.c \
	tests/libscope/misuse.cc tests/libscope/released/every_option.c tests/libscope/released/scope.h
AM_TESTS_ENVIRONMENT += export CC='$(CC)' CXX='$(CXX)';

LIBSCOPE_TEST_CPPFLAGS = $(TEST_CPPFLAGS) $(LIBSCOPE_CPPFLAGS) -I$(srcdir)/libscope \
	-DLIBSCOPE_SO='"$(abs_builddir)/libscope/.libs/libscope.so"'
LIBSCOPE_TEST_LIBS = tests/libscope/libcommon.la $(LIBSCOPE_LIBS) $(TEST_LIBS)
FAULT_WRAPS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc \
	-Wl,--wrap=pthread_create

check_LTLIBRARIES += tests/libscope/libcommon.la
tests_libscope_libcommon_la_SOURCES = tests/libscope/common.c tests/libscope/common.h \
	tests/libscope/random_tree.c tests/libscope/random_tree.h
tests_libscope_libcommon_la_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)

tests_libscope_cancellation_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_cancellation_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_channels_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_channels_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_cpu_quota_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_cpu_quota_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_cpu_quota_SOURCES = tests/libscope/cpu_quota.c libscope/sched/quota.c
tests_libscope_errors_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_errors_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_faults_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_faults_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_faults_LDFLAGS = -static $(FAULT_WRAPS)
tests_libscope_futures_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_futures_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_joins_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_joins_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_lost_errors_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_lost_errors_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_lost_work_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_lost_work_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_policies_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_policies_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_process_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_process_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_property_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_property_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_scheduler_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_scheduler_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_scopes_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_scopes_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_settings_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_settings_LDADD = $(LIBSCOPE_TEST_LIBS) -lm
tests_libscope_tasks_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_tasks_LDADD = $(LIBSCOPE_TEST_LIBS)
tests_libscope_unload_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_unload_LDADD = $(TEST_LIBS)
EXTRA_tests_libscope_unload_DEPENDENCIES = $(LIBSCOPE_LIBS)

include tests/libscope/checkers.mk
