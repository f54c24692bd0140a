"""The acpmux tools, as the agent calls them."""
