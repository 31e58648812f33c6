"""In: states. Out: the file, and back. Only this knows LadybugDB: transactions, history and locks."""
