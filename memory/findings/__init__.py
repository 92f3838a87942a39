"""What a person should look at: faults in files, incidents, stale notes, conflicts, overlap."""
