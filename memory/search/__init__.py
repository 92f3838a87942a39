"""Finding notes: ranking, filters, the graph and evaluation."""
