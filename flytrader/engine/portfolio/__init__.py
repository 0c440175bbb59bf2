"""From scores, or from given weights, to each decision's target."""
