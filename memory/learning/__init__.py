"""Notes from what people said: a model finds them, and code checks them."""
