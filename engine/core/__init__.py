"""What every stage shares: errors, jobs, worker processes, limits and files."""
