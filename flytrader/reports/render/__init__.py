"""The blocks that a page is made of, and their look as text, HTML and Plotly."""
