# `make lint` runs every linter, and `make format` mends what a formatter can.
# `make tidy FILES='a.c b.c'` runs clang-tidy on a few files.
files_like = $(sort $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1))))
C_FILES = $(call files_like,'*.c' '*.h')
PYTHON_FILES = $(call files_like,'*.py')
SHELL_FILES = $(call files_like,'*.sh' .ci/run 'conf/debian/p*')
JAVA_FILES = $(call files_like,'*.java')
BLACK := $(PYTHON) -m black --quiet --line-length 100
LINTERS := lint-format lint-includes lint-shell lint-python lint-java lint-go lint-script tidy

.PHONY: lint format tidy-files $(LINTERS)
lint: deps-lint
	@$(MAKE) --keep-going --output-sync $(LINTERS)

format: deps-lint
	$(Q)clang-format -i $(C_FILES)
	$(Q)$(PYTHON) -m isort --quiet $(PYTHON_FILES)
	$(Q)$(BLACK) $(PYTHON_FILES)

lint-format:
	$(Q)clang-format --dry-run --Werror $(C_FILES)

lint-includes:
	$(Q)mk/check-includes.sh

lint-shell:
	$(Q)shellcheck $(SHELL_FILES)

lint-python:
	$(Q)$(BLACK) --check --diff $(PYTHON_FILES)
	$(Q)$(PYTHON) -m isort --check --diff $(PYTHON_FILES)
	$(Q)$(PYTHON) -m flake8 $(PYTHON_FILES)
	$(Q)$(PYTHON) -m mypy --no-error-summary $(call files_like,'*.py' ':!*/test_*.py')

# Only Debian's own Node.js finds Debian's modules by itself.
lint-script:
	$(Q)NODE_PATH=/usr/share/nodejs eslint --format unix tools/ui/page

# Only one test client is in Go, so Go is not required.
lint-go:
	$(Q)if command -v gofmt >/dev/null; then ! gofmt -d $(call files_like,'*.go') 2>&1 | grep .; \
	else echo "lint-go skipped: Go is not installed"; fi

lint-java:
	$(Q)checkstyle -c mk/checkstyle.xml $(JAVA_FILES)

# clang-tidy also reports clang's own warnings, so this is the build under a second compiler.
# The files are listed in its recipe, so that other targets work without git.
tidy:
	@$(MAKE) --keep-going --output-sync tidy-files FILES='$(or $(FILES),$(C_FILES))'
tidy-files: $(patsubst %.c,$(BUILD)/obj/%.tidy,$(filter %.c,$(FILES)))
	@:

# How far the analyser explores one function. Clang's own 225000 takes four times as long.
ANALYZER_NODES ?= 25000
TIDY_FLAGS = $(SOURCE_FLAGS) $(WARNINGS) -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
# Through its object, a file is checked again only when it or one of its headers has changed.
$(BUILD)/obj/%.tidy: %.c $(BUILD)/obj/%.o .clang-tidy
	$(Q)output=$$(clang-tidy --quiet $< -- $(TIDY_FLAGS) 2>&1) || \
	    { printf '%s\n' "$$output"; exit 1; }
	@touch $@
