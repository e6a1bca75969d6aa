"""From bytes, as people save them, to Kubernetes objects that are not yet decoded."""
