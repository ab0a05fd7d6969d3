def shipping(total):
    return 5
