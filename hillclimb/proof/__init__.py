"""What makes a claim believable: the split, the statistics and the receipt."""
