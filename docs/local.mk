# Man pages are written in scdoc: docs/man/NAME.SECTION.scd.
docs/man/%: docs/man/%.scd
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SCDOC) <$< >$@.tmp && mv $@.tmp $@

EXTRA_DIST += $(man_MANS:=.scd) $(wildcard $(srcdir)/docs/*.md)
