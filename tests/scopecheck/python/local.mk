PYTHON_TESTS_IN_C = \
	tests/scopecheck/python/test_python_exit \
	tests/scopecheck/python/test_python_frames \
	tests/scopecheck/python/test_python_waits
PYTHON_TESTS = $(PYTHON_TESTS_IN_C) tests/scopecheck/python/test_python_layout.sh
SCOPECHECK_TESTS += $(PYTHON_TESTS_IN_C)
TESTS += tests/scopecheck/python/test_python_layout.sh
EXTRA_DIST += $(addprefix tests/scopecheck/python/,check_layout.c python.h test_python_layout.sh \
	with-version)

FIXTURES += embedder gil_lender.so gil_mutex.so impostor impostor-FUTURE pool.so
PYTHON_CPPFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags python3-embed))
fixture_flags_embedder = $(PYTHON_CPPFLAGS) $(shell $(PKG_CONFIG) --libs python3-embed)
fixture_flags_gil_lender.so = $(PYTHON_CPPFLAGS)
fixture_flags_gil_mutex.so = $(PYTHON_CPPFLAGS)
fixture_flags_impostor = -rdynamic
$(eval fixture_flags_impostor-FUTURE = -rdynamic)

# `make check` uses the system's Python. This runs the same tests on others, from conda-forge.
PYTHON_VERSIONS = 3.15
PYTHON_FOLDER = $(abs_builddir)/tests/scopecheck/python/versions
.PHONY: check-python clean-python
check-python:
	@for version in $(PYTHON_VERSIONS); do \
		echo "Python $$version" && \
		$(srcdir)/tests/scopecheck/python/with-version $(PYTHON_FOLDER) $$version \
			$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(PYTHON_TESTS)' \
			TEST_SUITE_LOG=test-suite-python.log || exit; \
	done

clean-local: clean-python
clean-python:
	rm -rf $(abs_builddir)/tests/scopecheck/python/versions test-suite-python.log
