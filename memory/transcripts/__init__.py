"""Reading captured requests and harness transcripts into one model of a conversation."""
