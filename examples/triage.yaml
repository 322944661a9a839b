# Sorts alerts by what to do about them. It calls nothing, so it runs anywhere.
document:
  dsl: 1.0.3
  namespace: examples
  name: triage
  version: 1.0.0
do:
  - classify:
      switch:
        - urgent:
            when: .severity == "critical"
            then: page
        - otherwise:
            then: ticket
  - page:
      set:
        host: ${ .host }
        action: ${ "page the on-call about \(.check)" }
      then: end
  - ticket:
      set:
        host: ${ .host }
        action: ${ "open a ticket about \(.check)" }
