package: items.yaml
scenarios:
  - name: "operation: UPSERT"
    steps:
      - setContent: {shop.Item: &start [{id: a, name: Ball, stock: 5}, {id: b, name: Lead, stock: 20}]}
      - transaction: [{operation: UPSERT, target: shop.Item, data: [{id: a, name: Ball, stock: 5}, {id: b, name: Leash}, {id: c, name: Bowl}]}]
        expectCounts: [{inserted: 1, updated: 1, unchanged: 1}]
      - check: {shop.Item: [{id: a, version: 1}, {id: b, version: 2, name: Leash, stock: null}, {id: c, name: Bowl}]}

  - name: "operation: INSERT_IGNORE"
    steps:
      - setContent: {shop.Item: *start}
      - transaction: [{operation: INSERT_IGNORE, target: shop.Item, data: [{id: b, name: Leash}, {id: c, name: Bowl}]}]
        expectCounts: [{inserted: 1, unchanged: 1}]
      - check: {shop.Item: [{id: a}, {id: b, name: Lead}, {id: c, name: Bowl}]}

  - name: "operation: PATCH"
    steps:
      - setContent: {shop.Item: *start}
      - transaction: [{operation: PATCH, target: shop.Item, data: [{id: a, stock: 4}, {id: b, name: null}, {id: c, stock: 2}]}]
        expectCounts: [{updated: 2, notFound: 1}]
      - check: {shop.Item: [{id: a, name: Ball, stock: 4}, {id: b, name: null, stock: 20}]}

  - name: "operation: DELETE"
    steps:
      - setContent: {shop.Item: *start}
      - transaction: [{operation: DELETE, target: shop.Item, source: shop.Item, query: below, arguments: {most: 10}}]
        expectCounts: [{deleted: 1}]
      - check: {shop.Item: [{id: b}]}

  - name: "operation: MERGE"
    steps:
      - setContent: {shop.Item: *start}
      - transaction: [{operation: MERGE, target: shop.Item, data: [{id: a, _deleted: true}, {id: c, name: Bowl}]}]
        expectCounts: [{inserted: 1, deleted: 1}]
      - transaction: [{operation: MERGE, target: shop.Item, data: [{id: c, name: Dish}], deleteMissing: true}]
        expectCounts: [{updated: 1, deleted: 1}]
      - check: {shop.Item: [{id: c, name: Dish}]}

  - name: "operation: ROLLUP"
    steps:
      - setContent: {shop.Item: *start}
      - transaction:
          - {operation: ROLLUP, target: shop.Item, data: [{id: a, version: 7, stock: 0}, {id: a, version: 6, _deleted: true}, {id: b, version: 1, name: Rope}]}
        expectCounts: [{updated: 1, unchanged: 1}]
      - check: {shop.Item: [{id: a, version: 7, stock: 0}, {id: b, version: 1, name: Lead}]}

  - name: "operation: EXPORT"
    steps:
      - setContent: {shop.Item: *start}
      - transaction: [{operation: EXPORT, source: shop.Item, locationUri: "s3://out/items", format: CSV}]
      - transaction: [{operation: UPSERT, target: shop.Copy, locationUri: "s3://out/items", format: CSV}]
      - check: {shop.Copy: *start}

  - name: "operation: ASSERT"
    steps:
      - setContent: {shop.Item: *start}
      - transaction: [{operation: ASSERT, source: shop.Item, maxRows: 2}]
      - transaction: [{operation: UPSERT, target: shop.Item, data: [{id: c}]}, {operation: ASSERT, source: shop.Item, maxRows: 2}]
        expectError: CHECK_FAILED
      - check: {shop.Item: *start}

  - name: "operation: REVERT"
    steps:
      - setContent: {shop.Item: *start}
      - id: mistake
        transaction: [{operation: MERGE, target: shop.Item, data: [{id: a, name: Bell}, {id: b, _deleted: true}, {id: c}]}]
      - transaction: [{operation: REVERT, transaction: mistake}]
      - check: {shop.Item: *start}

  - name: "operation: ERASE"
    steps:
      - setContent: {shop.Item: *start}
      - transaction: [{operation: ERASE, target: shop.Item, data: [{id: a}]}]
        expectCounts: [{deleted: 1}]
      - check: {shop.Item: [{id: b, name: Lead}]}
