"""Links close memories, and drafts principles from the clusters that they form."""
