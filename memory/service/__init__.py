"""`memory serve`: a watcher, the schedules, and a socket on which a warm model answers."""
