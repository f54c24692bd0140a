from tests.conformance.rig import client, stage, theatre

__all__ = ["client", "stage", "theatre"]
