# Man pages are written in scdoc: docs/man/NAME.SECTION.scd.
docs/man/%: docs/man/%.scd
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SCDOC) <$< >$@.tmp && mv $@.tmp $@

EXTRA_DIST += $(man_MANS:=.scd) $(wildcard $(srcdir)/docs/*.md)

# Every name in a libscope page's NAME section is installed as a link to that page.
LINKED_PAGES = $(notdir $(filter docs/man/scope_%.3,$(man_MANS)))
FOR_EACH_MAN_LINK = for page in $(LINKED_PAGES); do \
	for name in $$(tr '\n,' '  ' <$(srcdir)/docs/man/$$page.scd | \
		$(SED) -e 's/ - .*//' -e 's/.* NAME //'); do \
	link="$(DESTDIR)$(mandir)/man3/$$name.3"; test $$name.3 = $$page ||

install-data-local: install-man-links
install-man-links:
	@$(MKDIR_P) "$(DESTDIR)$(mandir)/man3"
	@$(FOR_EACH_MAN_LINK) ln -sf $$page "$$link" || exit; done; done

uninstall-local: uninstall-man-links
uninstall-man-links:
	@$(FOR_EACH_MAN_LINK) rm -f "$$link" || exit; done; done
