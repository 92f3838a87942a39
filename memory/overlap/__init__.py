"""Finding one rule that is stated in several places."""
