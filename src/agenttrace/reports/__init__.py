"""View models, and their HTML, JSON, Markdown, CSV and terminal forms."""
