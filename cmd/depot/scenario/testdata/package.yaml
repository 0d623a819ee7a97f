t.Dog:
  properties: {name: string!, age: integer}
t.Exact:
  properties: {big: integer, price: decimal, at: datetime, extra: any}
t.Ticket:
  id: {expression: sys.uuidv4()}
  properties: {subject: string}
t.Visit:
  type: record
  properties: {dog: string, note: string}
t.Product:
  table: public.products
  key: [tenant, sku]
  properties: {tenant: integer!, sku: string!, price: decimal}
t.Catalogue:
  type: view
  using: {product: {dataset: shop.main, schema: t.Product}}
  sql: SELECT count(*) AS products FROM @{product}
  properties: {products: integer}
t.Event:
  orderBy: [step]
  properties: {step: integer}
