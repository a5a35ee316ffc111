INSTALL_TESTS = tests/install/test_configure.sh tests/install/test_tree.sh
TESTS += $(INSTALL_TESTS)
EXTRA_DIST += $(INSTALL_TESTS) tests/install/CMakeLists.txt

if SCOPECHECK
HAS_SCOPECHECK = yes
endif
INSTALL_TEST_ENVIRONMENT = export top_srcdir='$(abs_top_srcdir)' has_scopecheck=$(HAS_SCOPECHECK) \
	bindir='$(bindir)' libdir='$(libdir)' datadir='$(datadir)' pkgconfigdir='$(pkgconfigdir)' \
	mandir='$(mandir)' install_cc='$(CC)' install_cflags='$(CFLAGS) $(LDFLAGS)';
AM_TESTS_ENVIRONMENT += $(INSTALL_TEST_ENVIRONMENT)

installcheck-local:
	@$(INSTALL_TEST_ENVIRONMENT) $(srcdir)/tests/install/test_tree.sh '$(DESTDIR)'

# The same test as in `make check`, without building the others.
check-install: all
	@$(INSTALL_TEST_ENVIRONMENT) $(srcdir)/tests/install/test_tree.sh
