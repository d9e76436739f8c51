# `make test-arm64` cross-compiles everything, and runs the unit tests under qemu-user.
ARM64 := build/arm64
# Debian's arm64 libraries, unpacked here so that the system's own packages stay as they are.
ARM64_ROOT := $(abspath $(ARM64))/root
ARM64_LIBRARIES := $(ARM64_ROOT)/usr/lib/aarch64-linux-gnu

.PHONY: test-arm64
test-arm64: deps-arm64
	@$(MAKE) $(ARM64)/unpacked
	@PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) PKG_CONFIG_LIBDIR=$(ARM64_LIBRARIES)/pkgconfig \
	    CK_TIMEOUT_MULTIPLIER=20 $(MAKE) all test-unit BUILD=$(ARM64) \
	    CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT)' AR=aarch64-linux-gnu-ar \
	    LDFLAGS='-L$(ARM64_LIBRARIES)' EMULATOR='qemu-aarch64 -L $(ARM64_ROOT)'

# Links in the packages are absolute, and must be turned to point inside the root.
$(ARM64)/unpacked: mk/deps.mk
	@rm -rf $(ARM64_ROOT) && mkdir -p $(@D)
	$(Q)mmdebstrap --quiet --variant=extract --mode=chrootless --architectures=arm64 \
	    --include='$(filter %-dev,$(BUILD_PACKAGES)) check' bookworm $(ARM64_ROOT)
	$(Q)find $(ARM64_ROOT) -lname '/*' -exec sh -c \
	    'for link; do ln -sfnr "$$0$$(readlink "$$link")" "$$link"; done' $(ARM64_ROOT) {} +
	@touch $@
