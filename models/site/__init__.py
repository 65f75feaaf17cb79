"""The site model: taught with a plant's own labelled examples and kept current by ICDDL."""
