"""A performer who is tracked now: from VMC datagrams to a steady run of poses."""
