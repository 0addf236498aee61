from tests.gcp.conftest import gcp

__all__ = ["gcp"]
