"""Online condition monitoring for rolling bearings."""
