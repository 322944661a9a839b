# The named limits of rollout.yaml. Every workflow of the org that names one shares it.
limits:
  # Slows down when the fleet's API answers 429, and climbs back to 20.
  fleet: { rate: 20/1s, adaptive: true }
  # The task gives these two a key, so each site and each device has its own copy.
  site: { concurrency: 2 }
  device: { concurrency: 1 }
