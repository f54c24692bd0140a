"""Wire objects as text for people. Nothing here prints, so the commands and the live view share it."""
