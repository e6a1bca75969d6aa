"""From a request for a quote to its reply."""
