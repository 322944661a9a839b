# Gives each document the next number of a register, with no gap and no number twice.
# Reading the last number and writing the next is safe because only one run is
# under way at a time, across crashes too. The others wait in the order they came.
document:
  dsl: 1.0.3
  namespace: examples
  name: number
  version: 1.0.0
  metadata:
    weir:
      concurrency: { limit: 1 }
input:
  schema:
    document:
      type: object
      required: [title]
  from: '${ {api: "http://127.0.0.1:8089"} + . }'
do:
  - readLast:
      call: http
      with:
        method: get
        endpoint: ${ $context.api + "/register" }
  - enter:
      call: http
      with:
        method: put
        endpoint: ${ "\($context.api)/register/\(.last + 1)" }
        body:
          title: ${ $context.title }
