def show(price):
    return f"${price}"
