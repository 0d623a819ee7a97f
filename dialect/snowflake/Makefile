# `make test` runs every Go test that needs the Snowflake emulator. It needs Go and micromamba on the PATH,
# and installs the rest into ../../.tools. With DEPOT_SNOWFLAKE_DSN set, the tests use that account where they can.

ROOT  := $(abspath ../..)
TOOLS := $(ROOT)/.tools/snowflake
CONDA := $(TOOLS)/conda-meta/history

export DEPOT_SNOWFLAKE_PYTHON := $(TOOLS)/bin/python

# The packages whose tests import the emulator.
USERS = $(shell cd $(ROOT) && go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/snowflaketest/ {print $$1}')

.PHONY: test lint tools golden

test: $(CONDA)
	cd $(ROOT) && go test -count=1 -timeout 3h $(USERS)

lint: $(CONDA)
	cd $(ROOT)/test/snowflaketest && $(TOOLS)/bin/ruff check --no-cache && $(TOOLS)/bin/ruff format --no-cache --check && \
		$(TOOLS)/bin/mypy --cache-dir /dev/null

tools: $(CONDA)

golden: $(CONDA)
	go test -run Golden . -update

$(CONDA): environment.txt
	rm -rf $(TOOLS)
	micromamba create --yes --quiet --prefix $(TOOLS) --channel conda-forge --file environment.txt
