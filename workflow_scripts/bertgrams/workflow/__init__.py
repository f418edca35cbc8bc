"""What the rules and their scripts share, and how a command runs them."""
