def fetch(pool):
    connection = pool.take()
    with connection:
        return connection.get()
