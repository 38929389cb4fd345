"""The workflows of the cluster benchmarks, and a scripted cluster."""
