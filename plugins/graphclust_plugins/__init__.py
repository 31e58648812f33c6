"""The built-in clusterers. They use only the public API, as a third party would."""
