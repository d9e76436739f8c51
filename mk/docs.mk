# Pages that are written from the code. A test fails while one is out of date.
.PHONY: settings-page
settings-page: $(BUILD)/odradek
	$(Q)$< settings --json | $(PYTHON) mk/settings_page.py docs/settings.md

.PHONY: compatibility-page
compatibility-page:
	$(Q)$(PYTHON) mk/compatibility_page.py docs/compatibility.md
