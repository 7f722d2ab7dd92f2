"""Running an installation: logs, outages, backups, and the care of customers' data."""
