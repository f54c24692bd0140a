"""The benchmark behind `bin/bench`: `scenarios` measure on the `rig`, and `figures` holds the targets."""
