"""Single files of compiled code."""
