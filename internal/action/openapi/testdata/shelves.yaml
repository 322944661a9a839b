get:
  operationId: listShelves
  parameters: [{$ref: '#/x-limit'}]
x-limit: {name: limit, in: query}
