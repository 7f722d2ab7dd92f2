"""Assay's drift check beside Evidently, NannyML and whylogs, on the same generated table."""
