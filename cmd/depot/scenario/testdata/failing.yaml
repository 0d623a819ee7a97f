package: package.yaml
scenarios:
  - name: differences
    steps:
      - setContent:
          t.Dog: [{id: a, name: A, age: 1}, {id: b, name: B}, {id: c, name: C}]
          t.Exact: [{id: a, big: 9007199254740993}]
          t.Visit: [{dog: a}]
      - check:
          t.Dog: [{id: a, name: A, age: 2}, {id: b}, {id: z, name: Z}]
          t.Exact: [{id: a, big: 9007199254740992}]
          t.Visit: [{dog: a}, {dog: a}]

  - name: a misspelled field
    steps:
      - check: {t.Dog: [{id: a, nmae: A}]}

  - name: an error that does not come
    steps:
      - {transaction: [{operation: DELETE, target: t.Dog, data: [{id: a}]}], expectError: NULL_ID}

  - name: another error
    steps:
      - expectError: DUPLICATE_ID
        transaction:
          - {operation: DELETE, target: t.Dog, data: [{id: a}]}
          - {operation: UPSERT, target: t.Dog, data: [{name: A}]}

  - name: no stand-in for S3
    steps:
      - transaction: [{operation: UPSERT, target: t.Dog, locationUri: s3://in/day1, format: JSON}]

  - name: bad content
    steps:
      - setContent:
          t.Dog:
            - {id: a, name: A}
            - {id: b}

  - name: records set twice
    steps:
      - setContent: {t.Visit: [{dog: a}]}
      - setContent: {t.Visit: [{dog: b}]}

  - name: other counts
    steps:
      - {transaction: [{operation: UPSERT, target: t.Dog, data: [{id: a, name: A}]}], expectCounts: [{rejected: 1}]}

  - name: other bad rows
    steps:
      - {transaction: [{operation: UPSERT, target: t.Dog, data: [{name: A}]}], expectError: NULL_ID, expectMore: [{line: 2}]}

  - name: other rejects
    steps:
      - transaction: [{operation: UPSERT, target: t.Dog, data: [{id: a, name: A}, {id: b, name: B, age: old}], rejects: {max: 1}}]
        expectRejects: [{line: 1}]
