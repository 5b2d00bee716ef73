"""The services that features share: commands, files, notifications, preferences and forms."""
