"""The live view. `dashboard` follows the daemon and turns keys into calls, and the widgets draw."""
