# The program through which the interop tests hold the codec against Kafka's library.
$(BUILD)/wire-echo: $(call objects_of,integration-tests/interop/wire_echo.c) $(CORE_LIB)
	$(link_program)

test-interop test-interop-quick: $(BUILD)/wire-echo
