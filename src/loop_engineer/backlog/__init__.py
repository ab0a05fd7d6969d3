"""Task lists: reading and ticking files, and the issues and pull requests of GitHub and GitLab."""
