from tests.support.replicas import app, catalogs, make_replica  # noqa: F401
