shop.Item:
  properties: {name: string, stock: integer}
  queries:
    below: {arguments: [{name: most, type: integer}], expression: stock < most}
shop.Copy:
  properties: {name: string, stock: integer}
