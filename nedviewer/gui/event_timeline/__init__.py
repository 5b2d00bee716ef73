"""The Labelled events tab, which plots the stories of each labelled event in a lane."""
