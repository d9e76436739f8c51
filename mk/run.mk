# Ways to run a cluster; docs/running.md describes them.
.PHONY: run test-compose

# ARGS='--brokers 5' reaches `odradek local`.
run: deps-run
	@$(MAKE) all
	@exec $(BUILD)/odradek local $(ARGS)

# Needs a Docker engine. COMPOSE=docker-compose picks the command.
test-compose: TEST_JOBS = 0
test-compose: deps-test
	$(Q)$(PYTEST) integration-tests/compose
