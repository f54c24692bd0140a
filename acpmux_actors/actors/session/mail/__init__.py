"""What happens to mail: accepted, held, steered in."""
