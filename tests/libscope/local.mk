TESTS += tests/libscope/examples.sh
EXTRA_DIST += tests/libscope/examples.sh
