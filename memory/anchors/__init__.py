"""Anchors: the paths, symbols and errors that notes quote, and matching them to what agents do."""
