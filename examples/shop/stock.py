def has_duplicates(codes):
    return any(code in codes[:position] for position, code in enumerate(codes))
