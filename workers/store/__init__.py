"""The only code that knows Redis: its keys, its one script and the formats kept in it."""
