"""The parts that every network is built from: encoders, feature fusion and classifiers."""
