"""Recordings as analysts save them: one reader, and a module for each format."""
