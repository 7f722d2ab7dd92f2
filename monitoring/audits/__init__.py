"""Drawing the audit sample, auditing it, and what staff and customers learn from it."""
