# `make check` checks everything under deploy/. It needs Go, Node 20, Postgres and micromamba,
# and installs the rest into ../.tools. docs/internals/verification.md says what the checks cover.

ROOT  := $(abspath ..)
TOOLS := $(ROOT)/.tools
CONDA := $(TOOLS)/deploy/conda-meta/history
NODE  := cdk/node_modules/.package-lock.json

export PATH := $(TOOLS)/deploy/bin:$(TOOLS)/prometheus/usr/bin:$(PATH)
export DEPOT_BIN := $(TOOLS)/depot
export AWS_EC2_METADATA_DISABLED := true
export SNOWFLAKE_DISABLE_PLATFORM_DETECTION := true

# The command in conda-forge's package imports a module that the package lacks.
CFN_LINT := $(TOOLS)/deploy/bin/python -c 'from cfnlint.runner import main; main()'

# Debian's Prometheus is unpacked and not installed, so that no service starts. conda-forge's has no promtool.
PROMETHEUS := $(if $(shell command -v promtool),,$(TOOLS)/prometheus/usr/bin/promtool)

.PHONY: check cdk stacks alerts release dashboard depot

check: alerts release stacks cdk

cdk: $(CONDA) $(NODE) depot
	cd cdk && rm -rf dist cdk.out && npm run --silent lint && npm --silent test
	cd cdk && CDK_OUTDIR=cdk.out node dist/example/app.js
	@# W3005 is a redundant DependsOn, which CDK writes for every role.
	$(CFN_LINT) --ignore-checks W3005 --template cdk/cdk.out/Petstore.template.json

# The Helm chart, the Compose stack, the Dockerfile and the dashboard.
stacks: $(CONDA) $(PROMETHEUS) depot
	cd $(ROOT) && go test -count=1 -tags deploycheck ./deploy/...

alerts: $(PROMETHEUS)
	cd prometheus && promtool check rules --lint-fatal alerts.yml && promtool test rules alerts_test.yml

# goreleaser validates only inside a repository that has a remote, which a checkout may lack.
release: $(CONDA)
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && cd "$$dir" && git init -q && \
		git remote add origin https://github.com/depot/depot && goreleaser check $(ROOT)/.goreleaser.yaml

dashboard:
	go run ./grafana > grafana/depot.json.new && mv grafana/depot.json.new grafana/depot.json

depot:
	cd $(ROOT) && go build -o $(DEPOT_BIN) ./cmd/depot

$(CONDA): environment.yml
	rm -rf $(TOOLS)/deploy
	micromamba create --yes --quiet --prefix $(TOOLS)/deploy --file environment.yml || { rm -rf $(TOOLS)/deploy; exit 1; }

$(NODE): cdk/package-lock.json
	cd cdk && npm ci

$(TOOLS)/prometheus/usr/bin/promtool:
	mkdir -p $(TOOLS)/prometheus
	cd $(TOOLS)/prometheus && { apt-get download prometheus || { apt-get update -qq && apt-get download prometheus; }; } && \
		dpkg-deb --extract prometheus_*.deb . && rm prometheus_*.deb
