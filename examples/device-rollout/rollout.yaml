# Upgrades the first device alone, as a canary, and then the rest, as fast as
# limits.yaml allows: 20 calls a second, two at once per site and one per device.
# A device that is not healthy afterwards gets its old firmware back. If that
# happens to the canary, no other device is touched.
document:
  dsl: 1.0.3
  namespace: examples
  name: rollout
  version: 1.1.0
input:
  schema:
    document:
      type: object
      required: [version, devices]
      properties:
        version: { type: string }
        devices: { type: array, minItems: 1, uniqueItems: true, items: { type: string } }
  from: '${ {api: "http://127.0.0.1:8089"} + . }'
use:
  retries:
    # Short, so that the example is quick. A real device needs time to boot.
    briefly:
      delay: { milliseconds: 100 }
      limit:
        attempt: { count: 3 }
  functions:
    # Takes {device, method, url, body}, and tries again after a 5xx. A 429 is no
    # fault under a named limit: the call waits, and is made again.
    request:
      try:
        - send:
            metadata:
              weir:
                limits:
                  - fleet
                  - { name: site, key: '${ .device | split("-")[0] }' }
                  - { name: device, key: '${ .device }' }
            call: http
            with:
              method: ${ .method }
              endpoint: ${ .url }
              body: ${ .body }
      catch:
        when: .status >= 500
        retry: briefly
    # Takes {device}, and gives {device, outcome}.
    upgrade:
      input:
        from: '${ {device, url: ($context.api + "/devices/" + (.device | @uri))} }'
      do:
        - readVersion:
            call: request
            with: { device: '${ .device }', method: get, url: '${ .url + "/firmware" }' }
            output:
              as: '${ $input + {previous: .version} }'
        - attempt:
            try:
              - install:
                  call: request
                  with: { device: '${ .device }', method: put, url: '${ .url + "/firmware" }', body: { version: '${ $context.version }' } }
                  output:
                    as: ${ $input }
              - checkHealth:
                  call: request
                  with: { device: '${ .device }', method: get, url: '${ .url + "/health" }' }
                  output:
                    as: { device: '${ $input.device }', outcome: upgraded }
            catch:
              do:
                - rollBack:
                    call: request
                    with: { device: '${ .device }', method: put, url: '${ .url + "/firmware" }', body: { version: '${ .previous }' } }
                    output:
                      as: { device: '${ $input.device }', outcome: rolled back }
do:
  - canary:
      call: upgrade
      with:
        device: ${ .devices[0] }
  - stopAtABadCanary:
      if: .outcome != "upgraded"
      raise:
        error:
          type: https://example.com/errors/bad-canary
          status: 409
          title: The canary was rolled back
          detail: ${ "\(.device) was not healthy on \($context.version), so no other device was touched" }
  - fleet:
      metadata:
        weir: { parallel: 50 }
      for:
        each: device
        in: ${ $context.devices[1:] }
      do:
        # One device that cannot be reached must not stop the others halfway.
        - oneDevice:
            try:
              - upgradeDevice:
                  call: upgrade
                  with:
                    device: ${ $device }
            catch:
              do:
                - giveUp:
                    set: { device: '${ $device }', outcome: needs attention }
      output:
        as: ${ [$input] + . }
output:
  as: '${ group_by(.outcome) | map({(.[0].outcome): map(.device)}) | add }'
