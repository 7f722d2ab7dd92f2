"""Pages that customers may see. Nothing here reads drift, estimates, alerts or notes."""
