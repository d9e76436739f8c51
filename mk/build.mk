# Compiles the programs and the unit tests. SANITIZE=1 builds under ASan and UBSan, and
# SANITIZE=thread under ThreadSanitizer, each in a folder of its own.
ifeq ($(SANITIZE),1)
BUILD ?= build/sanitize
CFLAGS ?= -O1 -g
SANITIZE_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else ifeq ($(SANITIZE),thread)
BUILD ?= build/sanitize-thread
CFLAGS ?= -O1 -g
SANITIZE_FLAGS := -fsanitize=thread
else
BUILD ?= build
CFLAGS ?= -O2 -g
endif

ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

CCACHE := $(shell command -v ccache)
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -Ibroker -I$(BUILD)/generated
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla

# Hardening. Not every compiler has clash protection for every processor. Fortify needs the
# optimiser, hides calls from ASan, and is left to a packager who sets its level.
if_supported = $(shell $(CC) -Werror $(1) -S -x c -o /dev/null /dev/null 2>/dev/null && echo $(1))
OPTIMISED := $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS))))
HARDENING := -fPIE -fstack-protector-strong $(call if_supported,-fstack-clash-protection)
ifeq ($(SANITIZE_FLAGS)$(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),)
HARDENING += $(if $(OPTIMISED),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif
LINK_HARDENING := -pie -Wl,-z,relro,-z,now,-z,noexecstack

COMPILE = $(CCACHE) $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(HARDENING) $(SANITIZE_FLAGS) $(CPPFLAGS) \
          $(CFLAGS) -pthread
LINK = $(CC) $(LINK_HARDENING) $(SANITIZE_FLAGS) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed
LDLIBS := -lzookeeper_st -ljansson -lisal -lz -lsnappy -llz4 -lzstd -lmicrohttpd -lssl -lcrypto \
          -lpcre2-8 -lm

# V=1 shows whole commands.
Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-4s %s\n' $(1) $(2))

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

PRODUCT_SOURCES := $(filter-out wire/generator/%,$(call sources_in,broker zk wire tools))
UNIT_SOURCES := $(filter %_test.c,$(PRODUCT_SOURCES))
# Helpers that several unit tests share are named *_testing.c.
TESTING_SOURCES := $(filter %_testing.c,$(PRODUCT_SOURCES))
SHIPPED_SOURCES := $(filter-out $(UNIT_SOURCES) $(TESTING_SOURCES),$(PRODUCT_SOURCES))
# The real outside world. The simulator links its own in place of these.
WORLD_SOURCES := $(filter broker/os/linux/% zk/apache/%,$(SHIPPED_SOURCES))
TOOL_SOURCES := $(filter tools/%,$(SHIPPED_SOURCES))
CORE_SOURCES := $(filter-out $(WORLD_SOURCES) $(TOOL_SOURCES) broker/main.c,$(SHIPPED_SOURCES))

SCHEMAS := $(sort $(wildcard wire/schemas/*.schema))
GENERATOR := $(BUILD)/wire-generator
GENERATED := $(if $(SCHEMAS),$(addprefix $(BUILD)/generated/wire/messages,.h .c))
GENERATED_OBJECT := $(if $(SCHEMAS),$(BUILD)/obj/messages.o)

CORE_LIB := $(BUILD)/libcore.a
WORLD_LIB := $(BUILD)/libworld.a
TOOLS_LIB := $(BUILD)/libtools.a
TESTING_LIB := $(BUILD)/libtesting.a
UNIT_TESTS := $(patsubst %.c,$(BUILD)/unit/%,$(UNIT_SOURCES))
PROGRAMS := $(if $(wildcard broker/main.c),$(BUILD)/odradek-broker) \
            $(if $(TOOL_SOURCES),$(BUILD)/odradek)

# The recipe that links a program from its prerequisites.
define link_program
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $(filter %.o,$^) -Wl,--start-group $(filter %.a,$^) -Wl,--end-group $(LDLIBS)
endef

.PHONY: all clean
all: $(PROGRAMS) $(CORE_LIB) $(WORLD_LIB)

clean:
	rm -rf $(BUILD)

$(BUILD)/odradek-broker: $(call objects_of,broker/main.c) $(CORE_LIB) $(WORLD_LIB)
	$(link_program)

$(BUILD)/odradek: $(call objects_of,tools/main.c) $(TOOLS_LIB) $(CORE_LIB) $(WORLD_LIB)
	$(link_program)

$(BUILD)/unit/%: LDLIBS += $(shell pkg-config --libs check)
$(filter $(BUILD)/unit/tools/%,$(UNIT_TESTS)): $(TOOLS_LIB)
$(BUILD)/unit/%: $(BUILD)/obj/%.o $(TESTING_LIB) $(CORE_LIB) $(WORLD_LIB)
	$(link_program)

$(CORE_LIB): $(call objects_of,$(CORE_SOURCES)) $(GENERATED_OBJECT)
$(WORLD_LIB): $(call objects_of,$(WORLD_SOURCES))
$(TOOLS_LIB): $(call objects_of,$(filter-out tools/main.c,$(TOOL_SOURCES)))
$(TESTING_LIB): $(call objects_of,$(TESTING_SOURCES))
$(BUILD)/%.a:
	@mkdir -p $(@D)
	@rm -f $@
	$(Q)$(AR) qcsT $@ $^

$(call objects_of,tools/ui/assets.c): $(wildcard tools/ui/page/*)
$(BUILD)/obj/%.o: %.c | $(GENERATED)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/obj/messages.o: $(BUILD)/generated/wire/messages.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) -MMD -MP -c -o $@ $<

# The generator runs on the building machine, whatever CC targets.
HOST_CC ?= cc
$(GENERATOR): $(wildcard wire/generator/*.[ch])
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)$(HOST_CC) $(SOURCE_FLAGS) $(WARNINGS) -O1 -o $@ $(filter %.c,$^)

$(BUILD)/generated/wire/%.h $(BUILD)/generated/wire/%.c: $(GENERATOR) $(SCHEMAS)
	$(call say,GEN,$(@D)/$*)
	@mkdir -p $(@D)
	$(Q)$(GENERATOR) $(@D)/$*.h $(@D)/$*.c $(SCHEMAS)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
