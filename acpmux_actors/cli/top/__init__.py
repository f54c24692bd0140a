"""The live view.

`link` brings news to `swarm`, the widgets draw that, and `dashboard` turns keys into calls.
"""
