"""What users touch: API, dashboard, command line and client."""
