"""Files, folders, archives and kubectl, as a command's input."""
