"""The types that every stage passes on: items, graphs, clusterings and errors."""
