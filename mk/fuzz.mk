# libFuzzer targets, under ASan and UBSan; docs/fuzzing.md describes them.
FUZZ_DIR := integration-tests/fuzz
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_TARGETS := $(basename $(notdir $(wildcard $(FUZZ_DIR)/targets/*.c)))
TARGETS ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 600
FUZZ_CFLAGS ?= -O1 -g

.PHONY: fuzz fuzz-program
fuzz: deps-fuzz
	@$(MAKE) fuzz-program $(FUZZ_BUILD)/seeds
	@$(MAKE) --keep-going --output-sync $(TARGETS:%=$(FUZZ_BUILD)/%.fuzz)

$(FUZZ_BUILD)/%.fuzz:
	$(Q)$(FUZZ_DIR)/run.sh $(FUZZ_BUILD) $* $(FUZZ_SECONDS)

fuzz-program:
	@$(MAKE) SANITIZE=1 CC=clang BUILD=$(FUZZ_BUILD) \
	    CFLAGS='$(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link' $(FUZZ_BUILD)/odradek-fuzz

FUZZ_SOURCES := $(filter-out %/recorder.c,$(call sources_in,$(FUZZ_DIR))) \
                $(filter-out %_test.c %_real.c,$(call sources_in,$(addprefix integration-tests/sim/,world zookeeper))) \
                broker/config/config_testing.c broker/log/log_testing.c wire/samples_testing.c
$(BUILD)/odradek-fuzz: LDFLAGS += -fsanitize=fuzzer
$(BUILD)/odradek-fuzz: $(call objects_of,$(filter-out %/stage_model.c,$(FUZZ_SOURCES))) $(CORE_LIB)
	$(link_program)

# The seeds are what these tests and a few runs of the simulator give to the parsers. Whether they
# pass is for `make test` to say.
FUZZ_SEED_TESTS := $(basename $(wildcard zk/*_node_test.c zk/*_nodes_test.c)) zk/configs_test \
                   broker/config/config_test broker/config/jaas_test broker/config/properties_test \
                   broker/config/seal_test broker/group/replay_test broker/log/compaction_sim_test \
                   broker/log/log_sim_test broker/log/producers_sim_test \
                   broker/net/tls/principal_test wire/admit_test wire/sasl/scram_test
RECORDED := $(shell sed -n 's/^RECORD.\([a-z0-9_]*\),.*/\1/p' $(FUZZ_DIR)/recorder.c)
RECORDERS := $(addprefix $(FUZZ_BUILD)/recorders/,$(FUZZ_SEED_TESTS) integration-tests/sim/main)

$(RECORDERS): LDLIBS += $(shell pkg-config --libs check) $(RECORDED:%=-Wl,--wrap=%)
$(RECORDERS): $(FUZZ_BUILD)/recorders/%: $(BUILD)/obj/%.o $(call objects_of,$(FUZZ_DIR)/recorder.c) \
              $(TESTING_LIB) $(BUILD)/libsim.a $(CORE_LIB)
	$(link_program)

$(FUZZ_BUILD)/seeds: $(RECORDERS)
	$(call say,GEN,$@)
	@rm -rf $@ $@.new && mkdir -p $(FUZZ_TARGETS:%=$@.new/%)
	$(Q)export FUZZ_SEEDS=$@.new LOG_SEEDS=2 CK_VERBOSITY=silent; \
	    for test in $(filter %_test,$^); do $$test; done; \
	    $(filter %/main,$^) --seeds 8 >/dev/null
	$(Q)PYTHONPATH=integration-tests $(PYTHON) -B -m fuzz.tls_seeds $@.new
	@mv $@.new $@
