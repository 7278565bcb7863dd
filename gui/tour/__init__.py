"""“How this rule was found”: the method's steps, one at a time, on the chosen run."""
