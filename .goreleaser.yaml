version: 2
project_name: depot

builds:
  - main: ./cmd/depot
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [minicore_disabled] # keeps Snowflake's native library out
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [README.md, LICENSE*, docs/*.md, docs/*/*.md, docs/images/*, schema/*.json, deploy/grafana/depot.json, deploy/prometheus/alerts.yml]

checksum:
  name_template: checksums.txt
