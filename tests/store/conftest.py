from tests.system.conftest import site

__all__ = ["site"]
