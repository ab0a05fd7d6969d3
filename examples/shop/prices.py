def total(prices, discount_percent=0):
    """The sum of the prices, less the discount."""
    return sum(prices) - discount_percent
