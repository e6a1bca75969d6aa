"""From Kubernetes objects to the typed snapshot that planning works on."""
