"""How fast uploads are stored, previewed and undone, and how much memory an import takes."""
