SCOPECHECK_TESTS += \
	tests/scopecheck/corpus/test_corpus \
	tests/scopecheck/corpus/test_held_corpus

CORPUS := $(wildcard $(foreach folder,patterns field traps,$(srcdir)/tests/scopecheck/corpus/$(folder)/*.*))
EXTRA_DIST += $(CORPUS) tests/scopecheck/corpus/build tests/scopecheck/corpus/README.md

CORPUS_STAMPS = $(CORPUS:$(srcdir)/tests/scopecheck/corpus/%=tests/scopecheck/corpus/built/%/stamp)
check_DATA += $(CORPUS_STAMPS)
tests/scopecheck/corpus/built/%/stamp: tests/scopecheck/corpus/% tests/scopecheck/corpus/build
	$(AM_V_GEN)CC='$(CC)' CXX='$(CXX)' $(srcdir)/tests/scopecheck/corpus/build $< $(@D) && touch $@

mostlyclean-local: mostlyclean-corpus
.PHONY: mostlyclean-corpus
mostlyclean-corpus:
	rm -rf tests/scopecheck/corpus/built
