"""The HTTP layer: routes, access, bodies and problem documents."""
