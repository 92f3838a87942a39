"""Where notes come from: the team's store, originals in place, personal and included stores."""
