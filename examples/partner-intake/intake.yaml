# Takes a partner's CSV file of orders from a pickup, which gives its rows as
# `content`. Places the good orders, and opens one ticket about the bad rows.
document:
  dsl: 1.0.3
  namespace: examples
  name: intake
  version: 1.0.0
input:
  schema:
    document:
      type: object
      required: [name, content]
      properties:
        content: { type: array, items: { type: object } }
do:
  - sortRows:
      run:
        script:
          language: js
          stdin: ${ .content | tojson }
          code: |
            const rows = JSON.parse(process.stdin.read());
            const orders = new Map(), rejected = [];
            rows.forEach(({ order, sku, quantity }, index) => {
              // Cells are text, so that an id such as 00417 keeps its zeros.
              const problem =
                !order || !sku ? "order or sku is missing" :
                !/^[1-9]\d*$/.test(quantity) ? "quantity is not a whole number above 0" :
                orders.has(order) ? "an earlier row has this order" : null;
              if (problem) rejected.push({ row: index + 1, order, problem });
              else orders.set(order, { order, sku, quantity: Number(quantity) });
            });
            return { orders: [...orders.values()], rejected };
      export:
        as: '${ . + {file: $input.name, api: ($input.api // "http://127.0.0.1:8089")} }'
  - placeOrders:
      metadata:
        weir: { parallel: 10 }
      for:
        each: order
        in: ${ .orders }
      do:
        - persist:
            try:
              - placeOrder:
                  call: http
                  with:
                    method: post
                    endpoint: ${ $context.api + "/orders" }
                    body: ${ $order }
            catch:
              when: .status >= 500
              retry:
                delay: { seconds: 1 }
                backoff: { exponential: {} }
                limit:
                  attempt: { count: 5 }
  - reportBadRows:
      if: $context.rejected != []
      call: http
      with:
        method: post
        endpoint: ${ $context.api + "/tickets" }
        body:
          title: ${ "Rejected rows in " + $context.file }
          rows: ${ $context.rejected }
output:
  as: '${ $context | {file, placed: (.orders | length), rejected} }'
