# The status page in a real browser, whose packages the other tests do without.
.PHONY: test-browser
test-browser: TEST_JOBS = 0
test-browser: deps-test
	@mk/install-packages.sh chromium chromium-driver fonts-dejavu-core python3-selenium
	@$(MAKE) all
	$(Q)$(PYTEST) integration-tests/browser
