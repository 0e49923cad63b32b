"""What a run leaves behind: its tables, its summary and its folder."""
