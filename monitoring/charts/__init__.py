"""Plotly figures, built as plain data. static/js/charts.js draws them."""
