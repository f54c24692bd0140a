"""Tasks and landing in the simulator: what agents and the person do, and what is seen of it."""
