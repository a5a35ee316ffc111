SCOPECHECK_TESTS += \
	tests/scopecheck/cli/test_attach \
	tests/scopecheck/cli/test_bad_input \
	tests/scopecheck/cli/test_options \
	tests/scopecheck/cli/test_output \
	tests/scopecheck/cli/test_rules \
	tests/scopecheck/cli/test_withdrawal

FIXTURES += ledger_v1.so
fixture_flags_ledger_v1.so = -Wl,-soname,libscopecheck.so.0

EXTRA_DIST += tests/scopecheck/cli/complete
