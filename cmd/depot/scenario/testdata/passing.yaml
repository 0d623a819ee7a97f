package: package.yaml
scenarios:
  - name: values are compared as their types
    steps:
      - setContent:
          t.Exact: [{id: 7, big: 9007199254740993, price: "1.50", at: "2026-03-05T10:00:00+02:00", extra: {b: [1.0, 1.0e+2], a: é}}]
      - check:
          t.Exact: [{id: "7", big: 9007199254740993, price: 1.5, at: "2026-03-05 08:00", extra: {a: "\u00e9", b: [1, 100]}}]

  - name: setContent replaces the rows
    steps:
      - setContent: {t.Dog: [{id: a, name: A}, {id: b, name: B}]}
      - setContent: {t.Dog: [{id: b, name: B2}]}
      - check: {t.Dog: [{id: b, name: B2, version: 2}]}
      - setContent: {t.Dog: []}
      - check: {t.Dog: []}

  - name: setContent can give versions
    steps:
      - setContent: {t.Dog: [{id: a, name: A, version: 5}]}
      - transaction: [{operation: ROLLUP, target: t.Dog, data: [{id: a, name: older, version: 4}]}]
      - check: {t.Dog: [{id: a, name: A, version: 5}]}

  - name: rows without an id pair by their values
    steps:
      - setContent:
          t.Ticket: [{subject: one}, {subject: two}]
          t.Visit: [{dog: a, note: first}, {dog: a, note: second}]
      - check:
          t.Ticket: [{subject: two}, {subject: one}]
          t.Visit: [{dog: a}, {note: first}]

  - name: a bound table has a stand-in
    steps:
      - setContent: {t.Product: [{tenant: 1, sku: x, price: 2}]}
      - transaction: [{operation: UPSERT, target: t.Product, data: [{tenant: 1, sku: x, price: 3}, {tenant: 2, sku: x}]}]
      - check:
          t.Product: [{tenant: 1, sku: x, price: 3}, {tenant: 2, sku: x, price: null}]
          t.Catalogue: [{products: 2}]

  - name: files, local paths and exports
    files: {"s3://in/day1/": ./dogs.json}
    steps:
      - transaction:
          - {operation: UPSERT, target: t.Dog, locationUri: s3://in/day1, format: JSON}
          - {operation: EXPORT, source: t.Dog, locationUri: s3://out/dogs, format: CSV}
          - {operation: DELETE, target: t.Dog, locationUri: ./dogs.json, format: JSON}
      - check: {t.Dog: []}
      - transaction: [{operation: UPSERT, target: t.Dog, locationUri: s3://out/dogs, format: CSV}]
      - check: {t.Dog: [{id: d1, name: Rex}]}

  - name: a refused request can be expected
    steps:
      - {transaction: [{operation: UPSORT}], expectError: invalid_request}

  - name: bad rows, checks and dry runs
    steps:
      - transaction: [{operation: UPSERT, target: t.Dog, data: &dogs [{id: a, name: A}, {id: b, name: B, age: old}, {id: c, name: C, age: 1.5}]}]
        expectError: INVALID_VALUE
        expectMore: [{line: 3, column: age}]
      - transaction: [{operation: UPSERT, target: t.Dog, data: *dogs, rejects: {max: 2}}]
        dryRun: true
        expectCounts: [{inserted: 1, rejected: 2}]
      - transaction: [{operation: UPSERT, target: t.Dog, data: *dogs, rejects: {max: 2}}, {operation: ASSERT, source: t.Dog}]
        expectError: CHECK_FAILED
      - transaction: [{operation: UPSERT, target: t.Dog, data: *dogs, rejects: {max: 2}, expect: {inserted: {min: 2}}}]
        expectError: CHECK_FAILED
      - check: {t.Dog: []}

  - name: setContent replaces a row with an older one
    steps:
      - setContent: {t.Event: [{id: a, step: 5}]}
      - setContent: {t.Event: [{id: a, step: 1}]}
      - check: {t.Event: [{id: a, step: 1}]}
