"""Meeting requirements first, and then seeking return."""
