# Tests against a real Apache Kafka 3.9, unpacked at KAFKA_HOME. KAFKA_4_HOME adds the tools of a
# 4.x release. The full suite also takes the newest Python clients from PyPI.
INTEROP_TESTS ?= integration-tests/interop
# A file's tests share their JVMs, and -rs says why any were skipped.
INTEROP = $(PYTEST) --dist loadfile -rs $(INTEROP_TESTS)

.PHONY: test-interop test-interop-quick
test-interop test-interop-quick: TEST_JOBS = $(shell echo $$(($$(nproc) < 8 ? 2 : 4)))

test-interop: $(PROGRAMS)
	$(Q)$(INTEROP)

test-interop-quick: $(PROGRAMS)
	$(Q)ORACLE_VERSIONS=ends $(INTEROP) -m 'not slow'
