"""The workers, and the store through which they meet."""
