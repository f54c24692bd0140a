"""The Session actor. `actor.py` routes its messages; each other module owns one concern."""
