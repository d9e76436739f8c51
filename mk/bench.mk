# The benchmark; docs/performance.md describes it. BENCH='--help' lists its options.
BENCH_DIR := integration-tests/bench

$(BUILD)/bench-load: $(call objects_of,$(call sources_in,$(BENCH_DIR)/generator)) $(CORE_LIB)
	$(link_program)

$(BUILD)/bench-floor: $(call objects_of,$(BENCH_DIR)/floor.c) $(CORE_LIB)
	$(link_program)

test-slow: $(BUILD)/bench-load $(BUILD)/bench-floor

.PHONY: bench
bench: deps-test
	@$(MAKE) $(addprefix $(BUILD)/,odradek-broker bench-load bench-floor)
	$(Q)ODRADEK_BUILD=$(BUILD) PYTHONPATH=integration-tests $(PYTHON) -m bench $(BENCH)
