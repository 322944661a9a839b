# Plans and orgs, to keep in git and load with `weir apply`.
plans:
  team:
    extends: paid
    runs: 400/1m
    outputSize: 2MiB
  # For long loops, which paid's 30 tasks a minute in one run would hold up.
  batch:
    extends: team
    stepRate: null
    runTime: 7d
orgs:
  operations:
    plan: batch
    weight: 3 # three turns for each of the others' one, when they compete
    egress: [127.0.0.1] # lets its workflows call the mock
  finance:
    plan: team
    egress: [10.20.0.0/16]
  sandbox:
    plan: trial
