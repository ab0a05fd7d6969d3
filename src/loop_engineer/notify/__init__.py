"""Tell a loop's owner that it started, waits or ended. Loops call `announce`."""
