"""A simulated person looking at drawn pictures, for the demo model and for tests with a known truth."""
