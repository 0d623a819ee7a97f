package: sales.yaml
scenarios:
  - name: "operation: INSERT_RECORD"
    steps:
      - transaction: [{operation: INSERT_RECORD, target: shop.Sale, data: &twice [{item: a, units: 1}, {item: a, units: 1}]}]
        expectCounts: [{inserted: 2}]
      - check: {shop.Sale: *twice}

  - name: "operation: REFRESH"
    steps:
      - setContent: {shop.Sale: [{item: a, units: 1}, {item: a, units: 2}, {item: b, units: 4}]}
      - transaction: [{operation: REFRESH, target: shop.Totals}]
      - check: {shop.Totals: [{item: a, units: 3}, {item: b, units: 4}]}

  - name: "operation: CALL"
    steps:
      - setContent: {shop.Sale: [{item: a, units: 2}]}
      - transaction: [{operation: CALL, target: shop.Scale, arguments: {factor: 10}}]
      - check: {shop.Sale: [{item: a, units: 20}]}
