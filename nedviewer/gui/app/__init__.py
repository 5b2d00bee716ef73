"""Application start-up, the main window and its menus."""
