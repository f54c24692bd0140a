"""What the tests of real processes share. bench/ uses `peer` and `waiting` too, and runs without pytest."""
