scopecheck_libanalyser_la_SOURCES += scopecheck/target/descriptors.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/descriptors.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/each.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/fragile.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/fragile.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/futex.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/kernel_words.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/kernel_words.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/pagemap.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/pagemap.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/process.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/process.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/signal_set.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/task.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/task.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/tracer.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/tracer.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/cpu.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/error.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/memory.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/memory.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/modules.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/procfs.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/procfs.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/snapshot.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/snapshot.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/stack.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/stack.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/symbols.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/unwind.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/core.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/cpu.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/core.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/corefile.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/corefile.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/debugfile.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/debugfile.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/debuginfo.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/debuginfo.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/demangle.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/demangle.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/dynamic.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/file.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/file.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/image.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/image.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/layout.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/layout.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/modules.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/spans.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/spans.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/symbols.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/symtab.c
scopecheck_libanalyser_la_SOURCES += scopecheck/target/symtab.h
scopecheck_libanalyser_la_SOURCES += scopecheck/target/unwind.c

BUILT_SOURCES += scopecheck/target/syscall-names.inc
CLEANFILES += scopecheck/target/syscall-names.inc
$(scopecheck_libanalyser_la_OBJECTS): | scopecheck/target/syscall-names.inc
scopecheck/target/syscall-names.inc:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	echo '#include <asm/unistd.h>' | $(CC) $(CPPFLAGS) -E -dM - | \
	$(SED) -n 's/^.define __NR_\([a-z0-9_]*\) .*/[__NR_\1] = "\1",/p' >$@.tmp && \
	test -s $@.tmp && mv $@.tmp $@
