# core/, io/, sched/ and sync/ test those folders of libscope/, and interface/ what a compiler sees of it.
LIBSCOPE_TESTS = \
	tests/libscope/core/test_deadlines \
	tests/libscope/core/test_futures \
	tests/libscope/core/test_joins \
	tests/libscope/core/test_lost_errors \
	tests/libscope/core/test_lost_work \
	tests/libscope/core/test_policies \
	tests/libscope/core/test_scopes \
	tests/libscope/core/test_tasks \
	tests/libscope/core/test_values \
	tests/libscope/interface/test_cxx \
	tests/libscope/io/test_descriptors \
	tests/libscope/io/test_subprocesses \
	tests/libscope/sched/test_cpu_quota \
	tests/libscope/sched/test_limits \
	tests/libscope/sched/test_scheduler \
	tests/libscope/sched/test_settings \
	tests/libscope/sync/test_channels \
	tests/libscope/sync/test_locks \
	tests/libscope/sync/test_loops \
	tests/libscope/sync/test_select \
	tests/libscope/test_cancellation \
	tests/libscope/test_errors \
	tests/libscope/test_faults \
	tests/libscope/test_process \
	tests/libscope/test_property \
	tests/libscope/test_unload
LIBSCOPE_SHELL_TESTS = tests/libscope/interface/test_interface.sh tests/libscope/test_examples.sh
check_PROGRAMS += $(LIBSCOPE_TESTS)
TESTS += $(LIBSCOPE_TESTS) $(LIBSCOPE_SHELL_TESTS)
EXTRA_DIST += $(LIBSCOPE_SHELL_TESTS) $(addprefix tests/libscope/interface/, \
	borrowed_signal.c cancelled_opener.c every_macro.c misuse.cc newer_macros.c rare_change.c \
	released/every_option.c released/scope.h)
AM_TESTS_ENVIRONMENT += export CC='$(CC)' CXX='$(CXX)';

LIBSCOPE_TEST_CPPFLAGS = $(TEST_CPPFLAGS) $(LIBSCOPE_INTERNAL_CPPFLAGS) \
	-DLIBSCOPE_SO='"$(abs_builddir)/libscope/.libs/libscope.so"'
LIBSCOPE_TEST_LIBS = tests/libscope/libcommon.la $(LIBSCOPE_LIBS) $(TEST_LIBS) -lm

LIBSCOPE_TEST_OBJECTS = $(LIBSCOPE_TESTS:%=%.o)
$(LIBSCOPE_TEST_OBJECTS): private AM_CPPFLAGS := $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_interface_test_cxx_SOURCES = tests/libscope/interface/test_cxx.cc
$(LIBSCOPE_TEST_OBJECTS): private AM_CXXFLAGS = $(LIBSCOPE_CXXFLAGS)
$(LIBSCOPE_TESTS): private LDADD = $(LIBSCOPE_TEST_LIBS)
$(LIBSCOPE_TESTS): $(filter %.la,$(LIBSCOPE_TEST_LIBS))

# The library hides quota.c, so its test gets a copy.
check_LTLIBRARIES += tests/libscope/libcommon.la
tests_libscope_libcommon_la_CPPFLAGS = $(LIBSCOPE_TEST_CPPFLAGS)
tests_libscope_libcommon_la_SOURCES = \
	libscope/sched/quota.c \
	tests/libscope/common.c tests/libscope/common.h \
	tests/libscope/random_tree.c tests/libscope/random_tree.h \
	tests/libscope/random_waits.c tests/libscope/random_waits.h

FAULT_WRAPS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc \
	-Wl,--wrap=pthread_create,--wrap=epoll_create1,--wrap=epoll_ctl,--wrap=eventfd \
	-Wl,--wrap=pipe2
tests_libscope_test_faults_LDFLAGS = -static $(FAULT_WRAPS)
# It must not link the library that it unloads.
tests_libscope_test_unload_LDADD = $(TEST_LIBS)

include tests/libscope/checkers.mk
