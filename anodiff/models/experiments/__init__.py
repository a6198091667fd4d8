"""Simulated experiments, as untidy as real ones. The network of `identify` learned from these.

- `experiment` puts an experiment together, and lists the kinds of motion.
- `ordinary` and `anomalous` have a function for each kind, which returns true paths.
- `sampler` draws their random ingredients, and `walks` has the recursions that they need.
- `recording` adds the errors of the camera and the tracking program.

The numbers in these modules are the prior of the network. They are broad ranges that were chosen
to span real experiments, and were not fitted to any data. After changing one, retrain the network.
"""
