"""Many tickets, each in an ordinary loop of its own, under one supervisor."""
