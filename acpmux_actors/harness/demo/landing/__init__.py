"""The demo's second half: a dozen tasks land on one branch, with real git and real tests."""
