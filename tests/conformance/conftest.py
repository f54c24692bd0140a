from tests.rig.acp import client, shared_stage, stage

__all__ = ["client", "shared_stage", "stage"]
