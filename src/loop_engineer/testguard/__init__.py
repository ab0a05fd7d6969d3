"""The test guard: read tests and check definitions before and after a change, and say what was done to them."""
