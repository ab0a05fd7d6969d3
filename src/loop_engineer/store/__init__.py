"""`loop-stack/` on disk: its paths, the journal and the locks."""
