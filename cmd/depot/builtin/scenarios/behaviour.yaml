package: items.yaml
scenarios:
  - name: history
    steps:
      - setContent: {shop.Item: [{id: a, name: Ball}, {id: b, name: Lead}, {id: c, name: Bowl}]}
      - transaction: &replicate [{operation: MERGE, target: shop.Copy, source: shop.Item, cursor: copy}]
      - transaction: [{operation: MERGE, target: shop.Item, data: [{id: a, name: Bell}, {id: b, _deleted: true}]}]
      - transaction: *replicate
        expectCounts: [{updated: 1, deleted: 1, unchanged: 0}]
      # Only history knows the version of a deleted id.
      - transaction: [{operation: UPSERT, target: shop.Item, data: [{id: b, name: Rope}]}]
      - check:
          shop.Item: [{id: a, version: 2}, {id: b, version: 3}, {id: c, version: 1}]
          shop.Copy: [{id: a, name: Bell}, {id: c, name: Bowl}]

  - name: rejects
    steps:
      - transaction: [{operation: UPSERT, target: shop.Item, data: [{id: a, stock: 1}, {id: b, stock: many}, {stock: 3}], rejects: {max: 2}}]
        expectCounts: [{inserted: 1, rejected: 2}]
        expectRejects: [{line: 2, column: stock}, {line: 3}]
      - check: {shop.Item: [{id: a, stock: 1}]}

  - name: dry run
    steps:
      - setContent: {shop.Item: [{id: a, name: Ball}]}
      - transaction: [{operation: UPSERT, target: shop.Item, data: [{id: a, name: Bell}, {id: b}]}]
        dryRun: true
        expectCounts: [{inserted: 1, updated: 1}]
      - check: {shop.Item: [{id: a, name: Ball, version: 1}]}
