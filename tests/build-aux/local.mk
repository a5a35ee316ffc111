TESTS += tests/build-aux/test_layout.sh
EXTRA_DIST += tests/build-aux/test_layout.sh
