def deliver_invoice(message):
    return transport.send(message, attempts=5, backoff=exponential_backoff)
