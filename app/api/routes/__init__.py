"""The routes, one blueprint to a module."""
