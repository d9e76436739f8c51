# The test suites; docs/testing.md describes them. SANITIZE=1 runs any under ASan and UBSan.
QUICK_SUITES := test-unit test-sim test-integration
SLOW_SUITES := test-slow test-instructions test-interop test-browser chaos test-threads \
               'test-unit SANITIZE=1' 'test-integration SANITIZE=1'

# Integration tests mostly wait, so more of them run at once than there are cores.
TEST_JOBS ?= $(shell echo $$(($$(nproc) < 4 ? $$(nproc) * 2 : 8)))
# PYTEST_ARGS='-k failover' picks tests.
PYTEST = ODRADEK_BUILD=$(BUILD) $(PYTHON) -m pytest -q --numprocesses $(TEST_JOBS) $(PYTEST_ARGS)
# Folders of tests that need more than Debian's packages have targets of their own.
OWN_TESTS := $(wildcard integration-tests/test_*.py)

.PHONY: test test-full test-unit test-integration test-slow test-threads chaos
test: deps-test
	@MAKE='$(MAKE)' mk/run-suites.sh $(QUICK_SUITES)

test-full: deps-test
	@MAKE='$(MAKE)' mk/run-suites.sh $(QUICK_SUITES) $(SLOW_SUITES)

test-unit: $(UNIT_TESTS:%=%.run)
# One write for each program, so that those running side by side do not mix their lines.
$(BUILD)/unit/%.run: $(BUILD)/unit/%
	@output=$$($(EMULATOR) $< 2>&1); status=$$?; printf '%s\n' "$$output"; exit $$status

test-integration: $(PROGRAMS)
	$(Q)$(PYTEST) -m 'not slow' $(OWN_TESTS)

test-slow: $(PROGRAMS)
	$(Q)$(PYTEST) -m slow $(OWN_TESTS)

# Under ASan and UBSan: the tests that feed a broker the most bad input.
SANITIZED_TESTS := $(patsubst %,integration-tests/test_%.py,bad_clients connections failover fetch \
                     groups logins memory_budget produce recovery rights tls transactions)
.PHONY: test-sanitized-quick
test-sanitized-quick: deps-test
	@$(MAKE) test-integration SANITIZE=1 OWN_TESTS='$(SANITIZED_TESTS)'

# Under ThreadSanitizer: the tests that keep I/O threads and workers busiest.
THREAD_TESTS := $(addprefix integration-tests/test_,io_threads.py tls.py)
ifeq ($(SANITIZE),thread)
test-threads: $(PROGRAMS) $(BUILD)/unit/broker/os/linux/io_threads_test.run
	$(Q)ODRADEK_TEST_IO_THREADS=2 $(PYTEST) --dist loadfile $(THREAD_TESTS)
else
test-threads: deps-test
	@$(MAKE) SANITIZE=thread $@
endif

CHAOS_SECONDS ?= 60
chaos: deps-test
	@$(MAKE) $(BUILD)/odradek-broker
	$(Q)ODRADEK_BUILD=$(BUILD) PYTHONPATH=integration-tests $(PYTHON) -m chaos \
	    --seconds $(CHAOS_SECONDS) $(if $(SEED),--seed $(SEED)) $(if $(FAULTS),--faults $(FAULTS)) \
	    $(if $(MIXED),--mixed)

# Once for each release; test_releases.py opens every sample.
.PHONY: release-sample
release-sample: $(PROGRAMS)
	$(Q)ODRADEK_BUILD=$(BUILD) PYTHONPATH=integration-tests $(PYTHON) -m releases
