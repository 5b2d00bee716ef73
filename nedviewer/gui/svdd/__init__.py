"""Views of SVDD's ball at the selected story's arrival, and of its history."""
