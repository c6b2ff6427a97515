"""Moving threads and items between savers and stores: all at once, or each at its first use."""
