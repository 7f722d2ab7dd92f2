"""Why an alert fired: worked out in the background, from summaries and bounded samples. For staff only."""
