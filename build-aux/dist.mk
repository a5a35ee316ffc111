# The tarball, and the Debian packages that are built from it.

EXTRA_DIST += .clang-format .clang-tidy \
	$(addprefix build-aux/,layout lint lint-layout lint-layout.awk lint.mk) \
	$(wildcard $(addprefix $(srcdir)/,NEWS */.clang-tidy */*/.clang-tidy */*/*/.clang-tidy))

if !SCOPECHECK
dist-hook:
	@echo "the tarball would lack scopecheck: configure with it to make one" >&2; false
endif

# A folder deeper than the default, so that nothing can rely on lib being beside bin.
AM_DISTCHECK_CONFIGURE_FLAGS = --libdir='$${exec_prefix}/lib/$(host)'

# A file that only a skipped test reads would be missed by nothing else.
distcheck-hook:
	@test ! -e $(srcdir)/.git || git -C $(srcdir) ls-files -- ':!.ci' ':!.git*' ':!*/.gitignore' | { \
		status=0; \
		while read -r file; do \
			test -e "$(distdir)/$$file" || { echo "not in the tarball: $$file" >&2; status=1; }; \
		done; \
		exit $$status; \
	}

EXTRA_DIST += build-aux/debian
DEB_SOURCE = debs/$(distdir)

deb: dist
	rm -rf debs && mkdir debs
	cp $(distdir).tar.xz debs/$(PACKAGE)_$(VERSION).orig.tar.xz
	tar -C debs -xf $(distdir).tar.xz
	cp -R $(DEB_SOURCE)/build-aux/debian $(DEB_SOURCE)
	$(SED) -e 's/[@]VERSION@/$(VERSION)/' -e "s/[@]DATE@/$$(date -R -r $(srcdir)/configure.ac)/" \
		$(DEB_SOURCE)/debian/changelog.in >$(DEB_SOURCE)/debian/changelog
	rm $(DEB_SOURCE)/debian/changelog.in
	cd $(DEB_SOURCE) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign
	rm -rf $(DEB_SOURCE)

distclean-local:
	rm -rf debs
