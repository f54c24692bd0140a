"""Each scenario starts a fresh subject, checks that it did the work, and returns named numbers."""
