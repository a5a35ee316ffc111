# `make check-platforms` tests on other C libraries and kernels; see README.md. The slowest is first.
PLATFORMS = arm64 kernel-amd64 sid debian-13 debian-12 docker sid-older-table debian-11
PLATFORM_JOBS = 4

EXTRA_DIST += $(addprefix tests/platforms/,README.md boot in-guest init reports_glibc.c run unpack \
	with-glibc)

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
	tests/scopecheck/gate/test_blame \
	$(addprefix $(FIXTURE_FOLDER)/,allocations heaps lingering lingering.so $(filter proofs%,$(FIXTURES)))

# What the platform arm64 runs, in a cross build: TEST or TEST:ROWS, with "?" for a space in ROWS.
# Those in ARM_PLAIN_TESTS run a second time, on programs that sign no return address.
# The corpus is in two halves, one for each of the guest's CPUs.
ARM_PLAIN_TESTS = $(foreach half,p [!p],tests/scopecheck/corpus/test_corpus:corpus:?$(half)*.c*,?-O2,?launcher)
ARM_TESTS = $(ARM_PLAIN_TESTS) $(addprefix tests/scopecheck/,monitor/test_hangs \
		corpus/test_held_corpus:*/[ab]*.c,?kernel*core target/test_static_and_musl:*:?static) \
	tests/arch/aarch64/test_state tests/arch/aarch64/test_tags $(LIBSCOPE_TESTS)
arm_tests = $(if $(filter all,$(ARM_TESTS)),$(SCOPECHECK_TESTS) $(LIBSCOPE_TESTS),$(ARM_TESTS))

# These are for `run`, which makes them in that build. All of `make check` must compile there.
.PHONY: arm-corpus arm-tests
arm-corpus: $(filter %.c/stamp %.cpp/stamp,$(CORPUS_STAMPS))
arm-tests: arm-corpus $(addprefix $(FIXTURE_FOLDER)/,$(FIXTURES)) $(check_PROGRAMS)
	@echo '$(arm_tests)' >signed-tests && echo '$(ARM_PLAIN_TESTS)' >plain-tests

.PHONY: check-platforms $(PLATFORMS:%=check-platform-%)
check-platforms:
	$(srcdir)/build-aux/install-packages platforms
	$(MAKE) $(AM_MAKEFLAGS) all
	$(MAKE) $(AM_MAKEFLAGS) -j$(PLATFORM_JOBS) --keep-going --output-sync $(PLATFORMS:%=check-platform-%)

$(filter-out check-platform-arm64,$(PLATFORMS:%=check-platform-%)): $(PLATFORM_NEEDS)
$(PLATFORMS:%=check-platform-%): check-platform-%:
	@if CC='$(CC)' $(srcdir)/tests/platforms/run $*; then echo "PASS: $*"; else echo "FAIL: $*"; false; fi

clean-local: clean-platforms
.PHONY: clean-platforms
clean-platforms:
	rm -rf tests/platforms/roots
