"""What the stages run on: caches, jobs, locks, and knowing when there is nothing to do."""
