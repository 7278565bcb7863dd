"""What a policy reads and decides, and how that stands to an environment's spaces."""
