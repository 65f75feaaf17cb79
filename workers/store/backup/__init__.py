"""Copy a running installation to a file, and from a file into an empty installation."""
