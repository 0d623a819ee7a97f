shop.Sale:
  type: record
  properties: {item: string!, units: integer}
shop.Totals:
  type: view
  materialized: true
  using: {sale: shop.Sale}
  sql: SELECT item, sum(units) AS units FROM @{sale} GROUP BY item
  properties: {item: string, units: integer}
shop.Scale:
  type: procedure
  arguments: [{name: factor, type: integer}]
  using: {sale: shop.Sale}
  sql: UPDATE @{sale} SET units = units * ${factor}
