# The simulator: the broker's own code, linked with integration-tests/sim in place of the real
# outside world.
SIM_DIR := integration-tests/sim
SIM_SOURCES := $(call sources_in,$(SIM_DIR))
SIM_TESTS := $(patsubst %.c,$(BUILD)/unit/%,$(filter %_test.c,$(SIM_SOURCES)))
SIM_LIB := $(BUILD)/libsim.a

$(SIM_LIB): $(call objects_of,$(filter-out %_test.c %_real.c %/main.c,$(SIM_SOURCES)))

# A unit test named *_sim_test.c runs in the simulated world too.
$(BUILD)/unit/%_sim_test: $(BUILD)/obj/%_sim_test.o $(TESTING_LIB) $(SIM_LIB) $(CORE_LIB)
	$(link_program)

$(SIM_TESTS): $(BUILD)/unit/%: $(BUILD)/obj/%.o $(TESTING_LIB) $(SIM_LIB) $(CORE_LIB)
	$(link_program)

# The tests of the simulated ZooKeeper, for test_zookeeper_model.py to run on a real one.
CONFORMANCE := $(BUILD)/unit/zookeeper-conformance
$(CONFORMANCE): $(call objects_of,$(addprefix $(SIM_DIR)/zookeeper/,conformance_test.c stage_real.c)) \
                $(TESTING_LIB) $(CORE_LIB) $(WORLD_LIB)
	$(link_program)
test-integration: $(CONFORMANCE)

SIMULATOR := $(BUILD)/odradek-sim
$(SIMULATOR): $(call objects_of,$(SIM_DIR)/main.c) $(SIM_LIB) $(CORE_LIB)
	$(link_program)

.PHONY: sim sim-mutants test-sim
# `make sim SEEDS=n` runs n seeds from FIRST_SEED on, and `make sim SEED=s` replays one.
SEEDS ?= 10000
FIRST_SEED ?= 1
sim: $(SIMULATOR)
	$(Q)$(SIMULATOR) $(if $(SEED),--replay $(SEED),--first $(FIRST_SEED) --seeds $(SEEDS))

MUTANT_LIBRARIES = -Wl,--start-group $(TESTING_LIB) $(SIM_LIB) $(CORE_LIB) -Wl,--end-group $(LDLIBS) \
                   $(shell pkg-config --libs check)
# MUTANTS='a b' picks some.
sim-mutants: $(SIMULATOR) $(SIM_TESTS) $(BUILD)/unit/broker/replica/leader_test
	$(Q)$(PYTHON) $(SIM_DIR)/mutants.py --build $(BUILD) --seeds $(SEEDS) --compile '$(COMPILE)' \
	    --link '$(LINK) $(MUTANT_LIBRARIES)' $(MUTANTS)

# A sanitized seed takes several times as long.
FIXED_SEEDS := $(if $(filter 1,$(SANITIZE)),300,1500)
test-sim: $(SIM_TESTS:%=%.run) $(SIMULATOR)
	$(Q)$(SIMULATOR) --seeds $(FIXED_SEEDS)
