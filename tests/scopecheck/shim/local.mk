SCOPECHECK_TESTS += \
	tests/scopecheck/shim/test_alone \
	tests/scopecheck/shim/test_exits \
	tests/scopecheck/shim/test_foreign \
	tests/scopecheck/shim/test_imports \
	tests/scopecheck/shim/test_ordeals \
	tests/scopecheck/shim/test_records \
	tests/scopecheck/shim/test_regions \
	tests/scopecheck/shim/test_threads \
	tests/scopecheck/shim/test_unload \
	tests/scopecheck/shim/test_versions

FIXTURES += late lost_memory lost_memory.address ordeals \
	ordeals-OWN_ASAN_OPTIONS.address ordeals.address ordeals.thread other_threads overtaken \
	overtaken.so regions suite unload unload.unoptimised
FIXTURES += last_acts old_versions old_versions-OLD ordeals-WIDE_TLS racy.thread
FIXTURES += own_daemon.so race_free racy sandboxes
# Binding a name lazily would take more of the small stack than the shim does.
fixture_flags_last_acts = -Wl,-z,now
fixture_flags_regions = $(LINK_SHIM)
fixture_flags_suite = $(LINK_SHIM) $(CHECK_CFLAGS) $(CHECK_LIBS)
