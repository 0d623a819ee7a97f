# `make help` lists the targets. Building and testing need only Go and Postgres's server programs.

export PATH := $(CURDIR)/.tools/lint/bin:$(PATH)

.PHONY: bench bench-peers build demo test race soak soak-postgres soak-short test-upgrade test-snowflake lint lint-snowflake lint-bench deploy-check help

build: ## Build bin/depot
	go build -o bin/depot ./cmd/depot

demo: ## Run the demo
	go run ./cmd/demo

test: ## Run the Go tests
	go test ./...

race: ## Run the Go tests under the race detector
	go test -race -timeout 60m ./...

# The last release. The name is in full, since a shallow clone has to fetch it.
RELEASED = a9461c797c38dddf7d3db13c932ef503e8e9a48f

SEED ?= 1
# The tests on Snowflake skip until `make test-snowflake` has installed the emulator.
DEPOT_SNOWFLAKE_PYTHON ?= $(wildcard $(CURDIR)/.tools/snowflake/bin/python)
FAULT_TESTS = DEPOT_SNOWFLAKE_PYTHON='$(DEPOT_SNOWFLAKE_PYTHON)' go test ./test/fault -v -count 1 -timeout 60m -released $(RELEASED) -seed $(SEED)
LONG_SOAK = -soak 100000 -soak-faults 100

soak: ## Put real workers through an upgrade, crashes and outages, and check that nothing is lost, doubled or misordered
	$(FAULT_TESTS) -run 'Soak|Checker|Level|Outage' $(LONG_SOAK) -soak-snowflake 990 -level 50000 -outage 3m

soak-postgres: ## Only the 100,000 transactions and 100 faults on Postgres
	$(FAULT_TESTS) -run '^TestSoak$$/postgres' $(LONG_SOAK)

soak-short: ## The soak with each kind of transaction and of fault, on each engine
	$(FAULT_TESTS) -run 'Soak|Checker|Outage' -soak 1500 -soak-faults 10 -soak-snowflake 200

test-upgrade: ## Open all that the last release's binary stored, on each engine; upgrade under load, roll back, and upgrade again
	$(FAULT_TESTS) -run '^TestUpgrade'

bench: ## Measure Depot beside hand-written SQL, pgbench and the other loaders that are installed
	go run ./cmd/bench

# Sling and ingestr are the last releases whose wheels hold their binaries. Later ones download them when they first run.
PEER_dlt     = dlt[postgres]==1.31.0
PEER_sling   = sling-linux-$(shell go env GOARCH)==1.4.11
PEER_ingestr = ingestr==1.1.22

bench-peers: ## Install dlt, Sling and ingestr for the benchmark. pgloader comes from the system's packages
	$(MAKE) --keep-going peer-dlt peer-sling peer-ingestr

peer-%:
	grep -qsxF '$(PEER_$*)' .tools/peers/$*/.installed || { \
		python3 -m venv --clear .tools/peers/$* && \
		.tools/peers/$*/bin/pip install --quiet --disable-pip-version-check '$(PEER_$*)' && \
		echo '$(PEER_$*)' >.tools/peers/$*/.installed; }

test-snowflake: ## Run the tests that need the Snowflake emulator, which plain go test skips
	$(MAKE) -C dialect/snowflake test

lint: ## Run go vet and golangci-lint
	go vet ./...
	golangci-lint run

lint-snowflake: ## Run ruff and mypy on the Snowflake emulator
	$(MAKE) -C dialect/snowflake lint

lint-bench: ## Run ruff and mypy on the benchmark's Python
	$(MAKE) -C dialect/snowflake tools
	cd cmd/bench/peers && PATH='$(CURDIR)/.tools/snowflake/bin':"$$PATH" && \
		ruff check --no-cache && ruff format --no-cache --check && mypy --cache-dir /dev/null

deploy-check: ## Check the CDK package, the Helm chart, the Compose stack, the alerts and the dashboard
	$(MAKE) -C deploy check

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)
