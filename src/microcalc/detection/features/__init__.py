"""What each network is shown."""
