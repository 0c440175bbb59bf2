"""The accounting: orders, fills, costs and valuation."""
