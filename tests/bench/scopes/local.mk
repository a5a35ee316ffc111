EXTRA_PROGRAMS += tests/bench/scopes/regions
BENCH_OURS += tests/bench/scopes/regions
tests_bench_scopes_regions_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/scopecheck/abi
tests_bench_scopes_regions_LDADD = scopecheck/libscopecheck.la
tests_bench_scopes_regions_LDFLAGS = -no-install
