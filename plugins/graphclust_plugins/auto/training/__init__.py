"""Training the networks of `auto`."""
