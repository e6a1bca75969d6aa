"""The API server's admission plugins, each of which may change or refuse a new pod."""
