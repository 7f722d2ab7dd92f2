"""What was agreed: pipelines, match rules, SLA terms and exclusions. Every change is logged."""
