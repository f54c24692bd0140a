"""A turn's life, in order: slot, dispatch, turn_end, settlement, retries."""
