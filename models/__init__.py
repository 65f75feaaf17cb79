"""Arrays in, arrays out: no Redis, no HTTP and no clock."""
