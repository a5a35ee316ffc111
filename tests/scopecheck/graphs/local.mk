SCOPECHECK_TESTS += \
	tests/scopecheck/graphs/test_graphs

FIXTURES += graphs
$(FIXTURE_FOLDER)/graphs: $(addprefix tests/scopecheck/graphs/fixtures/,draw.c nodes.c solve.c)
