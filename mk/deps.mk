# Debian packages. Each deps-* target installs what is missing of its set, with sudo if need be.
# Make builds in parallel, so a target that needs them builds in its recipe, through $(MAKE).
BUILD_PACKAGES := gcc libc6-dev make libisal-dev libjansson-dev liblz4-dev libsnappy-dev libxxhash-dev \
                  libmicrohttpd-dev libpcre2-dev libssl-dev libzookeeper-st-dev libzstd-dev zlib1g-dev
RUN_PACKAGES := $(BUILD_PACKAGES) kcat zookeeper
TEST_PACKAGES := $(RUN_PACKAGES) binutils check iproute2 openssl pkg-config python3-confluent-kafka python3-crc32c \
                 python3-cryptography python3-kafka python3-kazoo python3-lz4 python3-pytest \
                 python3-pytest-timeout python3-pytest-xdist python3-snappy python3-zstandard
FUZZ_PACKAGES := $(TEST_PACKAGES) clang libclang-rt-dev llvm
LINT_PACKAGES := $(TEST_PACKAGES) black checkstyle clang-format clang-tidy eslint flake8 git mypy \
                 python3-isort shellcheck valgrind
COVERAGE_PACKAGES := $(TEST_PACKAGES) gcovr
ARM64_PACKAGES := $(TEST_PACKAGES) gcc-aarch64-linux-gnu mmdebstrap qemu-user
DEB_PACKAGES := $(BUILD_PACKAGES) dpkg-dev
PACKAGE_TEST_PACKAGES := $(TEST_PACKAGES) $(DEB_PACKAGES) mandoc systemd zsh

# Debian's own interpreter, which alone sees Debian's modules.
PYTHON := /usr/bin/python3

deps-build: PACKAGES = $(BUILD_PACKAGES)
deps-run: PACKAGES = $(RUN_PACKAGES)
deps-test: PACKAGES = $(TEST_PACKAGES)
deps-fuzz: PACKAGES = $(FUZZ_PACKAGES)
deps-lint: PACKAGES = $(LINT_PACKAGES)
deps-coverage: PACKAGES = $(COVERAGE_PACKAGES)
deps-arm64: PACKAGES = $(ARM64_PACKAGES)
deps-deb: PACKAGES = $(DEB_PACKAGES)
deps-package: PACKAGES = $(PACKAGE_TEST_PACKAGES)

DEPS := $(addprefix deps-,build run test fuzz lint coverage arm64 deb package)
.PHONY: $(DEPS)
$(DEPS):
	@mk/install-packages.sh $(PACKAGES)
