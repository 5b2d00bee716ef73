"""The Inspect page: the sidebar, the story list, the selected story and replay."""
