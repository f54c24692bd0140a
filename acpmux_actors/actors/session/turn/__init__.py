"""A turn's life, in order: slot, dispatch, cap, turn_end, settlement, retries."""
