"""From what a user names to a policy, for the window, the terminal and the API alike."""
