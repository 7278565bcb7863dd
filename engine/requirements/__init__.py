"""Requirements over whole episodes: their language, their margins, and the evidence for them."""
