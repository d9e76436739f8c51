# The benchmark; docs/performance.md describes it. BENCH='--help' lists its options.
BENCH_DIR := integration-tests/bench

$(BUILD)/bench-load: $(call objects_of,$(call sources_in,$(BENCH_DIR)/generator)) $(CORE_LIB)
	$(link_program)

$(BUILD)/bench-floor: $(call objects_of,$(BENCH_DIR)/floor.c) $(CORE_LIB)
	$(link_program)

test-slow: $(BUILD)/bench-load $(BUILD)/bench-floor

# The baseline is of gcc 12 on x86-64, with the default flags.
.PHONY: test-instructions
test-instructions: deps-lint
	@$(MAKE) $(BUILD)/odradek-broker
	$(Q)$(PYTEST) integration-tests/cost

.PHONY: bench
bench: deps-test
	@$(MAKE) $(addprefix $(BUILD)/,odradek-broker bench-load bench-floor)
	$(Q)ODRADEK_BUILD=$(BUILD) PYTHONPATH=integration-tests $(PYTHON) -m bench $(BENCH)
