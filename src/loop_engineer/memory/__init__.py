"""What later steps are told: learnings, the tool guide and playbooks."""
