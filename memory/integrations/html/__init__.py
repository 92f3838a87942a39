"""Only keeps a released import path working. Nothing new belongs here."""
