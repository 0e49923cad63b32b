"""The built-in topologies: generators and importers."""
