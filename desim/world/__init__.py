"""Everything that feeds the engine: the plant, its tasks, its radio and its failures."""
