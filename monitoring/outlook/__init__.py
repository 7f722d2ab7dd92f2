"""Looking ahead: forecasts of an SLA figure, and accuracy estimated without labels. For staff only."""
