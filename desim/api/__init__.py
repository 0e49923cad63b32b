"""What a plugin imports. `desim` itself offers the names that most plugins need."""
