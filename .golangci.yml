version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - intrange
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    # Imports point down the list in docs/internals/architecture.md. Tests may import anything.
    depguard:
      rules:
        internal:
          files: ["**/internal/**", "!$test"]
          deny:
            - {pkg: github.com/depot/depot/planner, desc: &down imports point down}
            - {pkg: github.com/depot/depot/dialect, desc: *down}
            - {pkg: github.com/depot/depot/metrics, desc: *down}
            - {pkg: github.com/depot/depot/worker, desc: *down}
            - {pkg: github.com/depot/depot/cmd, desc: *down}
            - {pkg: github.com/depot/depot/test, desc: &tests only tests and the demo and the benchmark use test/}
        planner:
          files: ["**/planner/**", "**/metrics/**", "!$test"]
          deny:
            - {pkg: github.com/depot/depot/dialect, desc: *down}
            - {pkg: github.com/depot/depot/worker, desc: *down}
            - {pkg: github.com/depot/depot/cmd, desc: *down}
            - {pkg: github.com/depot/depot/test, desc: *tests}
        dialect:
          files: ["**/dialect/**", "!$test"]
          deny:
            - {pkg: github.com/depot/depot/worker, desc: *down}
            - {pkg: github.com/depot/depot/cmd, desc: *down}
            - {pkg: github.com/depot/depot/test, desc: *tests}
        worker:
          files: ["**/worker/**", "!$test"]
          deny:
            - {pkg: github.com/depot/depot/dialect/postgres, desc: &engines the worker knows engines only by their interfaces}
            - {pkg: github.com/depot/depot/dialect/snowflake, desc: *engines}
            - {pkg: github.com/depot/depot/cmd, desc: *down}
            - {pkg: github.com/depot/depot/test, desc: *tests}
        depot:
          files: ["**/cmd/depot/**", "!$test"]
          deny:
            - {pkg: github.com/depot/depot/test, desc: *tests}
    exhaustive:
      package-scope-only: true
      ignore-enum-types: '^(reflect|time|os|syscall|log/slog)\.'
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,*testing.B,testing.TB"
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    staticcheck:
      # ST1005 wants errors in lower case, but many of ours are sentences for users.
      checks: [all, -ST1005, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The Snowflake driver has deprecated it, and offers nothing in its place.
      - {linters: [staticcheck], text: 'SA1019: .*LoginTimeout'}
    paths: [node_modules]

formatters:
  enable: [gofmt, goimports]
  exclusions:
    paths: [node_modules]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
  build-tags: [deploycheck]
