"""Files in, and saved fits."""
