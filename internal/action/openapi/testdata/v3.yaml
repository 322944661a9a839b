openapi: 3.1.0
servers:
  - url: ../api/v{version}/
    variables:
      version: {default: 3}
paths:
  /archive:
    $ref: lost.yaml
  /books/{id}:
    parameters:
      - $ref: '#/components/parameters/id'
      - {name: draft, in: query}
    get:
      operationId: getBook
      parameters:
        - {name: fields, in: query}
        - {name: draft, in: query}
        - {name: filter, in: query, content: {application/json: {}}}
        - {name: X-Tags, in: header}
        - {name: sid, in: cookie}
      responses:
        200: {description: The book}
    put:
      operationId: putBook
      requestBody:
        content:
          application/atom+xml: {}
          application/json:
            schema: {$ref: '#/components/schemas/Book'}
  /comments:
    post:
      operationId: comment
      servers: [{url: /elsewhere}]
      requestBody:
        content:
          application/json:
            schema:
              properties:
                body: {type: [string, 'null']}
  /shelves:
    $ref: shelves.yaml
  /flawed:
    get:
      operationId: local
      parameters: [{$ref: 'file:shelves.yaml#/x-limit'}]
    put:
      operationId: circular
      parameters: [{$ref: '#/paths/~1flawed/put/parameters/0'}]
    post:
      operationId: dangling
      parameters: [{$ref: '#/components/parameters/gone'}]
    delete:
      operationId: lost
      parameters: [{$ref: 'lost.yaml#/limit'}]
components:
  parameters:
    id: {name: id, in: path, required: true}
  schemas:
    Book:
      allOf:
        - $ref: '#/components/schemas/Book'
        - properties: {title: {}}
        - properties: {pages: {}}
