include_HEADERS += \
	scopecheck/abi/scopecheck.h \
	scopecheck/abi/scopecheck_catch2.h \
	scopecheck/abi/scopecheck_cmocka.h \
	scopecheck/abi/scopecheck_gtest.h

# Both sides are built with these.
ABI_SOURCES = \
	scopecheck/abi/channel.h \
	scopecheck/abi/closes.h \
	scopecheck/abi/ledger.h \
	scopecheck/abi/obstacle.c \
	scopecheck/abi/obstacle.h \
	scopecheck/abi/python.h \
	scopecheck/abi/wakers.h \
	scopecheck/abi/tree_mark.h \
	scopecheck/base/digits.h \
	scopecheck/base/prefix.h
scopecheck_libanalyser_la_SOURCES += $(ABI_SOURCES)
scopecheck_libscopecheck_la_SOURCES += $(ABI_SOURCES)
