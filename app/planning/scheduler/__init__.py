"""A model of kube-scheduler 1.34 with its default plugins."""
