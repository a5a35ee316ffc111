# A build inside a checkout hides its products from git, so that no list of them is kept by hand.

GITIGNORES = $(addsuffix /.gitignore,build-aux docs examples libscope scopecheck tests)
PRODUCTS = $(bin_PROGRAMS) $(noinst_PROGRAMS) $(check_PROGRAMS) $(check_DATA) $(CLEANFILES) \
	$(CONFIG_CLEAN_FILES) $(FUZZERS:%=tests/fuzz/%)
DISTCLEANFILES += $(GITIGNORES)

all-local: $(if $(wildcard .git),$(GITIGNORES))
$(GITIGNORES): Makefile
	@printf '%s\n' /.gitignore $(patsubst $(@D)%,%,$(filter $(@D)/%,$(PRODUCTS))) >$@
