# `make check-platforms` tests on other C libraries and kernels; see README.md. The slowest is first.
PLATFORMS = kernel-amd64 sid debian-13 debian-12 docker sid-older-table debian-11
PLATFORM_JOBS = 4

EXTRA_DIST += $(addprefix tests/platforms/,README.md boot init reports_glibc.c run unpack with-glibc)

check_PROGRAMS += tests/platforms/as_in_docker

# The command as it would be without the newest row of its table. It finds the shim beside itself.
check_PROGRAMS += scopecheck/scopecheck-older-table
scopecheck_scopecheck_older_table_SOURCES = $(scopecheck_scopecheck_SOURCES)
nodist_scopecheck_scopecheck_older_table_SOURCES = tests/platforms/older_layouts.c
scopecheck_scopecheck_older_table_CPPFLAGS = $(ANALYSER_CPPFLAGS)
scopecheck_scopecheck_older_table_LDADD = scopecheck/libanalyser.la
CLEANFILES += tests/platforms/older_layouts.c
tests/platforms/older_layouts.c: scopecheck/analysis/glibc/layouts.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed '/glibc_layout_count =/s/;/ - 1;/' $< >$@

PLATFORM_NEEDS = scopecheck/scopecheck scopecheck/libscopecheck.la $(CORPUS_STAMPS) \
	scopecheck/scopecheck-older-table tests/platforms/as_in_docker \
	$(addprefix tests/scopecheck/,analysis/test_layouts analysis/test_proofs corpus/test_corpus) \
	$(addprefix $(FIXTURE_FOLDER)/,allocations heaps $(filter proofs%,$(FIXTURES)))

.PHONY: check-platforms $(PLATFORMS:%=check-platform-%)
check-platforms:
	$(srcdir)/build-aux/install-packages platforms
	$(MAKE) $(AM_MAKEFLAGS) all
	$(MAKE) $(AM_MAKEFLAGS) -j$(PLATFORM_JOBS) --keep-going --output-sync $(PLATFORMS:%=check-platform-%)

$(PLATFORMS:%=check-platform-%): check-platform-%: $(PLATFORM_NEEDS)
	@if CC='$(CC)' $(srcdir)/tests/platforms/run $*; then echo "PASS: $*"; else echo "FAIL: $*"; false; fi

clean-local: clean-platforms
.PHONY: clean-platforms
clean-platforms:
	rm -rf tests/platforms/roots
