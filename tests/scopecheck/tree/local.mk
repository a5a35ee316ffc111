SCOPECHECK_TESTS += \
	tests/scopecheck/tree/test_holdings \
	tests/scopecheck/tree/test_lookalikes \
	tests/scopecheck/tree/test_random_trees \
	tests/scopecheck/tree/test_rust_locks \
	tests/scopecheck/tree/test_stalls

FIXTURES += alarm_by_name alarm_by_number hung_up like_go lookalikes random_tree relock stalls
fixture_flags_like_go = -rdynamic
$(FIXTURE_FOLDER)/random_tree: tests/scopecheck/tree/fixtures/tree_waits.c
