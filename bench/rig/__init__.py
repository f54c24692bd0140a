"""What every measurement stands on: a fake agent, a thin client, fresh homes, and process accounts."""
