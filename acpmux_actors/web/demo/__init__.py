"""`acpmux demo --web`: the two trees of the demo, and a third that needs the person."""
