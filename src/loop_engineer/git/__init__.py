"""The user's files: snapshots, merges, commits and worktrees."""
