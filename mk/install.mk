# `make install`, `make uninstall` and `make deb`; docs/installing.md describes them.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
SYSCONFDIR ?= $(if $(filter /usr /usr/,$(PREFIX)),,$(PREFIX))/etc
SYSTEMD_LIBDIR ?= $(PREFIX)/lib
VERSION = $(shell sed -n 's/.*ODRADEK_VERSION "\(.*\)"/\1/p' wire/base/release.h)

# The program writes these from its own tables. After a cross-compilation, EMULATOR runs it.
SHARE := $(BUILD)/share
WRITTEN := man/man1/odradek.1 man/man1/odradek-broker.1 man/man5/odradek-settings.5 \
           bash-completion/completions/odradek bash-completion/completions/odradek-broker
# Debian's zsh has a folder for packages, and every zsh one for the administrator.
ZSH_COMPLETION = $(DATADIR)/zsh/$(if $(filter /etc,$(SYSCONFDIR)),vendor-completions,site-functions)

$(SHARE)/man/%: $(BUILD)/odradek
	@mkdir -p $(@D)
	$(Q)$(EMULATOR) $< manual $(basename $(@F)) >$@

$(SHARE)/bash-completion/%: $(BUILD)/odradek
	@mkdir -p $(@D)
	$(Q)$(EMULATOR) $< completion bash >$@

$(SHARE)/_odradek: $(BUILD)/odradek
	@mkdir -p $(@D)
	$(Q)$(EMULATOR) $< completion zsh >$@

SETTINGS_FILE = $(DESTDIR)$(SYSCONFDIR)/odradek/server.properties
UNIT_FILE = $(DESTDIR)$(SYSTEMD_LIBDIR)/systemd/system/odradek.service
SYSUSERS_FILE = $(DESTDIR)$(PREFIX)/lib/sysusers.d/odradek.conf
DOC_FOLDER = $(DESTDIR)$(DATADIR)/doc/odradek
EXAMPLES := $(wildcard conf/*.properties conf/*.cfg conf/alerts.yml conf/secure/*)
INSTALL_DATA := install -D -m 644

.PHONY: install uninstall deb
install: $(PROGRAMS) $(WRITTEN:%=$(SHARE)/%) $(SHARE)/_odradek
	$(Q)install -D -t '$(DESTDIR)$(BINDIR)' $(PROGRAMS)
	$(Q)for file in $(WRITTEN); do \
	    $(INSTALL_DATA) $(SHARE)/$$file '$(DESTDIR)$(DATADIR)'/$$file || exit; done
	$(Q)$(INSTALL_DATA) -t '$(DESTDIR)$(ZSH_COMPLETION)' $(SHARE)/_odradek
	$(Q)for file in README.md CONTRIBUTING.md docs/*.* $(EXAMPLES); do \
	    install -D -m $$([ -x $$file ] && echo 755 || echo 644) $$file '$(DOC_FOLDER)'/$$file || exit; done
	$(Q)[ -e '$(SETTINGS_FILE)' ] || $(INSTALL_DATA) conf/server.properties '$(SETTINGS_FILE)'
	$(Q)$(INSTALL_DATA) conf/odradek.sysusers '$(SYSUSERS_FILE)'
	$(Q)$(INSTALL_DATA) conf/odradek.service '$(UNIT_FILE)'
	$(Q)sed -i 's|@BINDIR@|$(BINDIR)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' '$(UNIT_FILE)'

# The settings stay.
uninstall:
	$(Q)rm -f $(foreach file,$(notdir $(PROGRAMS)),'$(DESTDIR)$(BINDIR)/$(file)') \
	    $(foreach file,$(WRITTEN),'$(DESTDIR)$(DATADIR)/$(file)') \
	    '$(DESTDIR)$(ZSH_COMPLETION)/_odradek' '$(UNIT_FILE)' '$(SYSUSERS_FILE)'
	$(Q)rm -rf '$(DOC_FOLDER)'

deb: deps-deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) install PREFIX=/usr SYSTEMD_LIBDIR=/lib DESTDIR=$(BUILD)/deb/root
	$(Q)mk/make-deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

.PHONY: test-package
test-package: TEST_JOBS = 0
test-package: deps-package
	@$(MAKE) all
	$(Q)$(PYTEST) integration-tests/package
