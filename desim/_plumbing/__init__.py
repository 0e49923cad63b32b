"""What any program needs, and no user sees: errors, limits, files and plugin loading."""
