# The tests of the whole product, and the fixtures that several folders share.
SCOPECHECK_TESTS += \
	tests/scopecheck/test_libscope_suite \
	tests/scopecheck/test_manual \
	tests/scopecheck/test_real_programs \
	tests/scopecheck/test_recipes

FIXTURES += busy children exits exits.static hold.so libuv openmp plugin-LATE.so plugin.so services \
	threads
fixture_flags_busy = $(LINK_LIBSCOPE) $(LINK_SHIM)
fixture_flags_libuv = -luv
fixture_flags_openmp = -fopenmp

include tests/scopecheck/analysis/local.mk
include tests/scopecheck/cli/local.mk
include tests/scopecheck/corpus/local.mk
include tests/scopecheck/fleet/local.mk
include tests/scopecheck/gate/local.mk
include tests/scopecheck/graphs/local.mk
include tests/scopecheck/monitor/local.mk
include tests/scopecheck/python/local.mk
include tests/scopecheck/report/local.mk
include tests/scopecheck/shim/local.mk
include tests/scopecheck/target/local.mk
include tests/scopecheck/tree/local.mk
