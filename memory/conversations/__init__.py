"""What was said in past conversations: surviving a compaction, `recall` and `learn`."""
