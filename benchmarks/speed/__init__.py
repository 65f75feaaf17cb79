"""The real service beside general model servers, and each feature through its interface."""
