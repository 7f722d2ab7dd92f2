"""The statistics, as pure functions of numbers and text. Nothing here imports Django."""
