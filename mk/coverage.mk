# Which lines of the shipped code the tests reach. A broker that a test kills adds nothing.
COVERAGE := build/coverage
COVERAGE_SUITES ?= test

.PHONY: coverage coverage-report
coverage: deps-coverage
	@[ ! -d $(COVERAGE) ] || find $(COVERAGE) -name '*.gcda' -delete
	@$(MAKE) $(COVERAGE_SUITES) BUILD=$(COVERAGE) CFLAGS='-O0 --coverage' FIXED_SEEDS=500; \
	    status=$$?; $(MAKE) coverage-report && exit $$status

coverage-report:
	$(Q)gcovr --root . --filter '(broker|tools|wire|zk)/' --exclude '.*_test(ing)?\.[ch]' \
	    --gcov-ignore-parse-errors --txt $(COVERAGE)/missed.txt $(COVERAGE)/obj
	@echo "$(COVERAGE)/missed.txt lists the lines that never ran:"; grep ^TOTAL $(COVERAGE)/missed.txt
