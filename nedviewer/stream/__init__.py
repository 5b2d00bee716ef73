"""The data model: stories, their labels and their times."""
