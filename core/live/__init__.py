"""Live tracking input: from VMC datagrams to evenly spaced poses."""
