"""The read models: what every front end shows of a loop."""
