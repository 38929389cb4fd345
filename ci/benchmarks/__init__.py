"""The areas of ci/bench, and their harness."""
